<?xml version="1.0"?>
<package format="3">
  <name>pearl_ros</name>
  <version>0.1.0</version>
  <description>A ROS 2 agent that learns long, sparse-reward tasks with a policy that a person can read.</description>
  <maintainer email="pearl_ros@example.invalid">The pearl_ros project</maintainer>
  <license>Apache-2.0</license>

  <!-- setup.py compiles pearl_interfaces/, because colcon does not look for packages inside a package. -->
  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>
  <depend>action_msgs</depend>
  <depend>builtin_interfaces</depend>
  <depend>geometry_msgs</depend>
  <depend>rclpy</depend>

  <!-- The Python libraries come from pip, since the distributions' are too old: see docs/install.md. -->
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>rosidl_default_runtime</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>unique_identifier_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
