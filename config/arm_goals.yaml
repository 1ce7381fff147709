# The virtual arm learns a few stated goals, after which it can be told others. See docs/goals.md.
env:
  id: pearl/Ros-v0
  virtual: {cubes: 3}  # starts the virtual arm. For a real robot, remove this line and the next.
  tf_topic: virtual_arm/tf
  observe:
    red:
      topic: virtual_arm/red/pose
      type: geometry_msgs/msg/PoseStamped
      fields: {x: pose.position.x, y: pose.position.y, z: pose.position.z}
      range: {x: [0.3, 0.7], y: [-0.3, 0.3], z: [0, 0.3]}
    green: {tf: [base_link, green], range: {x: [0.3, 0.7], y: [-0.3, 0.3], z: [0, 0.3]}}
    blue: {tf: [base_link, blue], range: {x: [0.3, 0.7], y: [-0.3, 0.3], z: [0, 0.3]}}
    holding: {topic: virtual_arm/holding, type: std_msgs/msg/Bool, field: data}
  skills:
    pick:
      action: virtual_arm/pick
      type: pearl_interfaces/action/TableSkill
      timeout: 10
      parameters: {x: [0.3, 0.7], y: [-0.3, 0.3]}
      send: {x: $x, y: $y}
    place:
      action: virtual_arm/place
      type: pearl_interfaces/action/TableSkill
      timeout: 10
      parameters: {x: [0.3, 0.7], y: [-0.3, 0.3]}
      send: {x: $x, y: $y}
    push:
      action: virtual_arm/push
      type: pearl_interfaces/action/TableSkill
      timeout: 10
      parameters: {x: [0.3, 0.7], y: [-0.3, 0.3], angle: [-3.14, 3.14]}
      send: {x: $x, y: $y, angle: $angle}
  reward: 0  # it has no task of its own
  reset: {service: virtual_arm/reset, type: std_srvs/srv/Trigger}
  horizon: 20
stream:
  budget: 1000
  tasks:
    - goal: distance(red, blue) < 0.05 and red.z > blue.z + 0.02 and not holding
    - goal: distance(green, red) < 0.05 and green.z > red.z + 0.02 and not holding
    - goal: distance(blue, green) < 0.05 and blue.z > green.z + 0.02 and not holding
steps: 3000
evaluation_episodes: 5
