from ros_road_depth.cli.main import main

raise SystemExit(main())
