# For Nav2 on Jazzy. Merge these into your Nav2 parameters, and run road_fusion with grid.frame: odom.
local_costmap:
  local_costmap:
    ros__parameters:
      global_frame: odom
      robot_base_frame: base_link
      rolling_window: true
      width: 40
      height: 40
      resolution: 0.2
      update_frequency: 10.0
      # Without this, space that was not seen counts as free. Set allow_unknown to false in your planner too.
      track_unknown_space: true
      plugins: [road_layer, obstacle_layer, inflation_layer]
      road_layer:
        plugin: nav2_costmap_2d::StaticLayer
        map_topic: /road_depth/road/grid
        map_subscribe_transient_local: false
        transform_tolerance: 0.2
      obstacle_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        # MaxWithoutUnknownOverwrite: a clearing ray must not free what the road layer has not seen.
        combination_method: 2
        # Heights are measured in odom, where a hill moves them. The clouds are already cut to height.
        min_obstacle_height: -1000.0
        max_obstacle_height: 1000.0
        observation_sources: obstacles clearing
        obstacles:
          topic: /road_depth/road/obstacles
          data_type: PointCloud2
          marking: true
          clearing: false
          min_obstacle_height: -1000.0
          max_obstacle_height: 1000.0
          obstacle_max_range: 20.0
          # In seconds. When it passes, the costmap is no longer current, and the controller stops commanding.
          expected_update_rate: 0.5
        clearing:
          topic: /road_depth/road/clearing
          data_type: PointCloud2
          marking: false
          clearing: true
          min_obstacle_height: -1000.0
          max_obstacle_height: 1000.0
          raytrace_max_range: 25.0
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 1.0

collision_monitor:
  ros__parameters:
    base_frame_id: base_link
    odom_frame_id: odom
    cmd_vel_in_topic: cmd_vel_smoothed
    cmd_vel_out_topic: cmd_vel
    # A source that is silent for this long stops the vehicle, so a dead or blind road_fusion does.
    source_timeout: 0.5
    polygons: [approach]
    approach:
      type: polygon
      action_type: approach
      footprint_topic: /local_costmap/published_footprint
      time_before_collision: 1.5
      min_points: 3
    observation_sources: [road_obstacles]
    road_obstacles:
      type: pointcloud
      topic: /road_depth/road/obstacles
      min_height: -10.0
      max_height: 10.0
