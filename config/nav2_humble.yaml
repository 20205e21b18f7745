# On Humble, give this after nav2_costmap.yaml.
planner_server:
  ros__parameters:
    GridBased:
      plugin: nav2_navfn_planner/NavfnPlanner

collision_monitor:
  ros__parameters:
    approach:
      # Humble has no min_points. At 0, an approach polygon would never let the vehicle move.
      max_points: 1
