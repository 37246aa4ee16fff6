# Every parameter, at its default. /** applies it under any node name or namespace.
/**:
  ros__parameters:
    # These change only while the node is unconfigured.

    # Configure and activate at start-up.
    autostart: true
    # X,Y,W,H of a target to start on the first frame.
    box: ""
    # A shipped model's name, or a file.
    model: "default"
    # auto, cpu, cuda or cuda:N.
    device: "auto"
    # The engine's numbers. One of auto, int8, float32.
    precision: "auto"
    # CPU threads; they share out the targets. From 1 to 64.
    threads: 1
    # paper is Algorithm 1 alone, for comparison. One of full, paper.
    loop: "full"
    # Further targets are refused. From 1 to 256.
    max_targets: 32
    # How old a frame a box may be drawn on. From 0 to 30.
    history_seconds: 2.0
    # The memory for those frames. From 0 to 8192.
    history_megabytes: 256.0

    # These can change at any time.

    # The least certainty of a TRACKING target. From 0.01 to 0.99.
    certainty_threshold: 0.5
    # Seconds to search for a lost target; 0 for ever. From 0 to 86400.
    reacquire_timeout: 10.0
    # Seconds without a usable frame until all targets are lost. From 0.05 to 60.
    frame_timeout: 0.5
    # Any but raw is added to the topic, as in image/compressed. One of raw, compressed, ffmpeg, foxglove.
    image_transport: "raw"
    # auto matches the publisher's. One of auto, reliable, best_effort.
    image_reliability: "auto"
    # Seconds that a requested start waits for a frame or a candidate. From 0 to 3600.
    pending_timeout: 5.0
    # once starts one target, and no other until asked; always, whenever none is left.
    candidate_mode: "once"
    # The classes to start, with commas; empty for any.
    candidate_class: ""
    # A candidate's least score. From 0 to 1.
    candidate_min_score: 0.5
    # Which candidate is taken. One of score, largest, central.
    candidate_rule: "score"
    # Whether to use camera_info's P, not K and D: true, false, or auto, which does for a topic
    # such as image_rect.
    rectified: "auto"
    # Seconds by which depth's stamp may differ from the image's. From 0 to 1.
    depth_max_offset: 0.05
    # Every target's height in metres, for range without depth; 0 for none. From 0 to 1000.
    target_height: 0.0
    # The id whose position goes out on ~/pose.
    pose_target: "target"
    # A TF frame with z up, such as odom; empty for none.
    world_frame: ""
    # The z of flat ground in world_frame, for range without depth; .nan for none.
    ground_height: .nan
    # Metres by which the camera's height over the ground may be off. From 0 to 100.
    ground_stddev: 0.05
    # Radians by which the camera's attitude in TF may be off. From 0 to 0.2.
    attitude_stddev: 0.0035
    # For how long a position is predicted without being measured. From 0 to 60.
    coast_seconds: 2.0
    # Seconds for which a frame waits for its transform or depth. From 0 to 0.5.
    max_wait: 0.1
