cmake_minimum_required(VERSION 3.19)
project(tf2_msgs)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
if(QUICK_BUILD)
  include(../quick_build.cmake)
endif()
rosidl_generate_interfaces(${PROJECT_NAME} msg/TFMessage.msg DEPENDENCIES geometry_msgs)

include(../ros_wheels.cmake)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
