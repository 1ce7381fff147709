# Swing the turret over the part, and close its claw.
env:
  id: pearl/Ros-v0
  observe:
    head:
      topic: joint_states
      type: sensor_msgs/msg/JointState
      fields:
        pan: position[pan_joint]
        speed: velocity[pan_joint]
      range: {pan: [-1.5, 1.5], speed: [-20, 20]}
    finger:
      topic: joint_states
      type: sensor_msgs/JointState
      field: position[claw-finger]
      range: [0, 0.04]
    part: {topic: part, type: geometry_msgs/msg/PointStamped, field: point.y, range: [-1.5, 1.5]}
    loaded: {topic: claw/state, type: std_msgs/msg/String, field: data == loaded, on_change: true}
  skills:
    swing:
      topic: turret/command
      type: sensor_msgs/msg/JointState
      parameters: {angle: [-1.5, 1.5]}
      send: {header.stamp: $now, name: [pan_joint], position: [$angle]}
      until: abs(head.pan - $angle) < 0.01
    claw:
      service: claw/close
      type: std_srvs/srv/SetBool
      parameters: {close: [0, 1]}
      send: {data: $close}
  success: loaded
  reset: {service: turret/home, type: std_srvs/srv/Empty}
  stop: {topic: turret/halt, type: geometry_msgs/msg/Twist}
  horizon: 10
steps: 300
evaluation_episodes: 10
