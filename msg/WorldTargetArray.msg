# Every target that has a position in the world. An id that is missing has none.

std_msgs/Header header             # The frame's stamp, with world_frame as frame_id.
builtin_interfaces/Time published  # On the node's clock.

# The camera's optical frame (x right, y down, z ahead) at that stamp, so that a planner needs no
# transform lookup of its own. NaN when it is not known, and then there are no targets.
geometry_msgs/Pose camera

WorldTarget[] targets
