# For the ROS that pip installs, which is used from Python alone. Include this before generating the interfaces.

# rclpy needs only the C type supports, and those for C++ would take half of the time.
list(FILTER AMENT_EXTENSIONS_rosidl_generate_idl_interfaces EXCLUDE REGEX "^[a-z_]+_cpp:")

# Nearly all of the compiler's time goes into reading the same headers for each interface, so read them once a library.
function(join_generated_sources)
  foreach(library IN ITEMS generator_py typesupport_c typesupport_fastrtps_c typesupport_introspection_c)
    set_target_properties(${PROJECT_NAME}__rosidl_${library} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  endforeach()
endfunction()
cmake_language(DEFER CALL join_generated_sources)
