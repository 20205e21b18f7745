from ros_road_depth.tools.cli.main import main

raise SystemExit(main())
