# The node's parameters from here on, so that a replay can use those of the flight.

std_msgs/Header header             # Of the last frame processed before this; empty if none was.
builtin_interfaces/Time published  # On the node's clock.
uint64 frames_processed            # Places the change where stamps are zero or repeat.
bool configured                    # The node has just been configured, and has no past frames.
string parameters                  # Every parameter, as a JSON object.
