# For Nav2; on Humble, add nav2_humble.yaml. Merge these into your Nav2 parameters.
# Run road_fusion with grid.frame: odom.
# The footprints are a 1.6 x 1.2 m vehicle's: put in your own. docs/nav2.md explains the rest.
local_costmap:
  local_costmap:
    ros__parameters:
      global_frame: odom
      robot_base_frame: base_link
      footprint: "[[0.8, 0.6], [0.8, -0.6], [-0.8, -0.6], [-0.8, 0.6]]"
      # The collision monitor stops this far short of an obstacle.
      footprint_padding: 0.3
      rolling_window: true
      width: 20
      height: 20
      resolution: 0.2
      update_frequency: 10.0
      publish_frequency: 2.0
      # Without this, space that was not seen counts as free.
      track_unknown_space: true
      plugins: [watchdog_layer, road_layer, inflation_layer]
      # Marks nothing, as the grid holds every obstacle. Once the cloud stops, the costmap is no longer current.
      watchdog_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        footprint_clearing_enabled: false
        observation_sources: obstacles
        obstacles:
          topic: /road_depth/road/obstacles
          data_type: PointCloud2
          marking: true
          clearing: false
          obstacle_max_range: 0.0
          expected_update_rate: 0.5
      road_layer:
        plugin: nav2_costmap_2d::StaticLayer
        map_topic: /road_depth/road/grid
        map_subscribe_transient_local: false
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 2.5
        cost_scaling_factor: 1.0

# Planners read this one. It rolls too, since the grid moves with the vehicle.
global_costmap:
  global_costmap:
    ros__parameters:
      global_frame: odom
      robot_base_frame: base_link
      footprint: "[[0.8, 0.6], [0.8, -0.6], [-0.8, -0.6], [-0.8, 0.6]]"
      footprint_padding: 0.3
      rolling_window: true
      width: 60
      height: 60
      resolution: 0.2
      update_frequency: 5.0
      publish_frequency: 1.0
      track_unknown_space: true
      plugins: [road_layer, inflation_layer]
      road_layer:
        plugin: nav2_costmap_2d::StaticLayer
        map_topic: /road_depth/road/grid
        map_subscribe_transient_local: false
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 2.5
        cost_scaling_factor: 1.0

planner_server:
  ros__parameters:
    planner_plugins: [GridBased]
    GridBased:
      plugin: nav2_navfn_planner::NavfnPlanner
      allow_unknown: false
      tolerance: 0.5

collision_monitor:
  ros__parameters:
    base_frame_id: base_link
    odom_frame_id: odom
    cmd_vel_in_topic: cmd_vel_smoothed
    cmd_vel_out_topic: cmd_vel
    # On Jazzy, a source that is silent for this long stops the vehicle, so a dead or blind road_fusion does.
    source_timeout: 0.5
    polygons: [approach]
    approach:
      type: polygon
      action_type: approach
      footprint_topic: /local_costmap/published_footprint
      time_before_collision: 1.5
      # Spray is already left out, and a post may be a single point.
      min_points: 1
    observation_sources: [road_obstacles]
    road_obstacles:
      type: pointcloud
      topic: /road_depth/road/obstacles
      # The cloud is already cut to height above the ground, which may slope.
      min_height: -10.0
      max_height: 10.0
