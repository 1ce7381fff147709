# Nav2's NavigateToPose as a skill: find where to drive so that the battery charges. See docs/skills.md.
env:
  id: pearl/Ros-v0
  observe:
    robot: {tf: [map, base_link], range: {x: [-2, 2], y: [-2, 2]}}
    dock: {tf: [map, dock], range: {x: [-2, 2], y: [-2, 2]}}
    battery: {topic: battery_state, type: sensor_msgs/msg/BatteryState, fields: {current: current}}
  skills:
    go:
      action: navigate_to_pose
      type: nav2_msgs/action/NavigateToPose
      timeout: 120
      parameters: {x: [-2, 2], y: [-2, 2]}
      send:
        pose.header: {frame_id: map, stamp: $now}
        pose.pose.position: {x: $x, y: $y}
        pose.pose.orientation.yaw: 0
  success: battery.current > 0
  reset: {skill: go, parameters: {x: 0, y: 0}}
  horizon: 5
steps: 100
evaluation_episodes: 20
