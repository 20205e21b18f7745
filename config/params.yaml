# Every setting, at its default. Give a changed copy as params_file:=FILE.
/**:
  ros__parameters:
    sync:
      # Most seconds between an image and when the beams faced that way. (0.001 to 1.0)
      scan_tolerance: 0.06
      # Most seconds between a left and a right image. (0.0001 to 0.1)
      stereo_tolerance: 0.01
      # Seconds added to the LiDAR's stamps, for one on its own clock. (-4000000000.0 to 4000000000.0)
      lidar_offset: 0.0
      # Seconds to wait for an input past its usual delay. (0.01 to 10.0)
      deadline: 0.15
      # A frame that is more seconds older than the clock is never full. (0.05 to 600.0)
      max_age: 1.5
    camera:
      # The image topics are unrectified, so rectify them by their CameraInfo.
      raw: false
      # The images are rectified, though a topic's name such as image_raw denies it.
      rectified: false
      # A larger image is reduced by a whole factor, and all outputs have that size. (0.05 to 16.0)
      max_megapixels: 16.0
    vehicle:
      # Path of a left image painted white where it shows the vehicle, and black elsewhere.
      mask: ""
      # Metres that the vehicle reaches ahead of the camera. 0 is no footprint. (0.0 to 10.0)
      front: 0.0
      # Metres that the vehicle reaches behind the camera. (0.0 to 30.0)
      rear: 0.0
      # Metres across that footprint, centred on the left camera. (0.1 to 10.0)
      width: 2.0
    lidar:
      # How gaps between returns are filled. (planar, bilateral, ip_basic)
      completion: "planar"
      # Move each return to the image's time, where odometry is given.
      deskew: true
      # Returns nearer to the LiDAR than this many metres are ignored. (0.0 to 20.0)
      min_range: 0.5
    stereo:
      # The matcher. auto takes stereo.model if set, else ganet where a GPU runs it in time, else sgm. (auto, sgm, sgbm, ganet, cost_filter, gcnet, psmnet, dispnet)
      backend: "auto"
      # Path of your own network in ONNX, in place of the shipped one.
      model: ""
      # The features of the shipped GA-Net. (plain, hrnet)
      features: "plain"
      # How cost_filter smooths the costs. (cross, guided)
      filter: "cross"
      # Seconds that GA-Net may take for auto to choose it. (0.001 to 60.0)
      frame_period: 0.1
      # Nearest depth searched, in metres; sets the disparity range. (0.1 to 50.0)
      min_depth: 2.1
    mono:
      # Path of your own model in ONNX, or none for no monocular depth.
      model: ""
      # The camera's metres above the road, which fix mono's scale and stereo's ground. 0 is unknown. (0.0 to 6.0)
      camera_height: 0.0
    fusion:
      # Path of your own model from train fusion, or none for a fixed rule.
      model: ""
      # Baseline in metres of a camera that gives its own depth. (0.01 to 5.0)
      camera_baseline: 0.12
      # Fused depth past this many metres is unknown. (1.0 to 255.0)
      max_depth: 120.0
    road:
      # How the road is found. network is sne, or your own road.model. (network, sne, cross_fusion, pyramid, spherical, birds_eye, propagation, geometric, inverse_depth, boosted_crf, lidar_camera_crf)
      method: "network"
      # Path of your own ONNX road model, used by the method network.
      model: ""
      # Path of your own weights from train geometric.
      geometric_weights: ""
      # Path of your own stumps from train boosted.
      boosted_weights: ""
      # Probability above which a pixel is road in the mask. (0.01 to 0.99)
      threshold: 0.5
      # A surface this many metres above or below the ground is never road. (0.03 to 2.0)
      obstacle_height: 0.15
      # Most JPEG overlays a second. (0.1 to 60.0)
      preview_rate: 2.0
      # What hangs more metres than this above the ground blocks nothing. (0.3 to 10.0)
      clearance: 2.5
    grid:
      # Side of a cell, in metres. (0.05 to 2.0)
      resolution: 0.2
      # Metres ahead that the grid and the obstacles cover. (2.0 to 100.0)
      length: 40.0
      # Metres behind that they cover. (0.0 to 100.0)
      behind: 20.0
      # Metres from side to side that they cover. (2.0 to 100.0)
      width: 30.0
      # A TF frame with z up, such as odom, for the grid. Empty is the camera's.
      frame: ""
      # Seconds without a frame after which the grid turns unknown. (0.05 to 60.0)
      lifetime: 0.6
      # Seconds after which free ground that is out of sight turns unknown. (0.01 to 600.0)
      memory: 10.0
      # Let monocular depth, which is only an estimate, free cells.
      trust_mono: false
    compute:
      # Threads that a stage may use. Results do not depend on it. (1 to 64)
      threads: 1
      # Where networks run. auto takes the first that works. (auto, tensorrt, cuda, cpu)
      provider: "auto"
