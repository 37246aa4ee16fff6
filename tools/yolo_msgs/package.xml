<?xml version="1.0"?>
<package format="3">
  <name>yolo_msgs</name>
  <version>0.0.0</version>
  <description>
    For ./dev alone, since yolo_msgs has no wheel: the types that the tests send, wire-compatible
    with upstream. colcon and rosdep do not look inside a package, so a robot never sees this.
  </description>
  <maintainer email="maintainers@uast-ros.invalid">uast_ros maintainers</maintainer>
  <license>Apache-2.0</license>
  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>
  <depend>geometry_msgs</depend>
  <depend>std_msgs</depend>
  <exec_depend>rosidl_default_runtime</exec_depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
