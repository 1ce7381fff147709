# Nearly all of the compiler's time goes into reading the same headers for each interface, so read them once a library.
# Whether generated sources may be joined depends on the generators, so this is for the versions that pip installs.
foreach(library IN ITEMS generator_py typesupport_c typesupport_cpp typesupport_fastrtps_c typesupport_fastrtps_cpp
                         typesupport_introspection_c typesupport_introspection_cpp)
  set_target_properties(${PROJECT_NAME}__rosidl_${library} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endforeach()

# Here a message's source uses a template that another's specialises, so each is declared before any is used.
set(declarations "#include <memory>\n#include <rosidl_typesupport_introspection_cpp/message_type_support_decl.hpp>\n")
file(GLOB messages msg/*.msg)
foreach(file IN LISTS messages)
  get_filename_component(name "${file}" NAME_WE)
  string(APPEND declarations
    "namespace ${PROJECT_NAME}::msg { template<class> struct ${name}_; }\n"
    "template<> const rosidl_message_type_support_t * rosidl_typesupport_introspection_cpp::"
    "get_message_type_support_handle<${PROJECT_NAME}::msg::${name}_<std::allocator<void>>>();\n")
endforeach()
file(WRITE "${PROJECT_BINARY_DIR}/declarations.hpp" "${declarations}")
target_compile_options(${PROJECT_NAME}__rosidl_typesupport_introspection_cpp
  PRIVATE -include "${PROJECT_BINARY_DIR}/declarations.hpp")
