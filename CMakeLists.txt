cmake_minimum_required(VERSION 3.16)
project(uast_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
set(message_packages builtin_interfaces geometry_msgs sensor_msgs std_msgs vision_msgs)
foreach(package ${message_packages})
  find_package(${package} REQUIRED)
endforeach()

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/Certainty.msg
  msg/CertaintyArray.msg
  msg/ParameterChange.msg
  msg/TargetEvent.msg
  msg/WorldTarget.msg
  msg/WorldTargetArray.msg
  srv/InitTarget.srv
  srv/RemoveTarget.srv
  DEPENDENCIES ${message_packages})

# rosidl has installed a Python package of this name, so a second ament_python_install_package
# would fail. Our code, with its weights, goes on top of it.
ament_get_python_install_dir(python_dir)
install(DIRECTORY ${PROJECT_NAME} DESTINATION "${python_dir}" PATTERN __pycache__ EXCLUDE)

install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)
install(PROGRAMS scripts/player scripts/select_target scripts/tracker scripts/uast
  examples/follower.py examples/gimbal.py
  DESTINATION lib/${PROJECT_NAME})
install(PROGRAMS scripts/uast DESTINATION bin)

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  # From the build folder, so that the installed package is the one tested.
  ament_add_pytest_test(tests test WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" TIMEOUT 1800)
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
