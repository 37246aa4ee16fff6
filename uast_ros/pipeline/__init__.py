"""Everything that the node decides, without ROS. The node and the replay both run it."""
