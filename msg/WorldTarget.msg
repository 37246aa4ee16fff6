# One target's place and velocity in the world frame, filtered over time.

uint8 LOST=0
uint8 UNCERTAIN=1
uint8 TRACKING=2

# As in Certainty, for the same frame.
string id
string class_id
uint32 generation
uint8 state
float32 certainty

# True when this frame did not measure the position, because the target is not TRACKING or has no
# range. The position then follows from the last velocity, for at most coast_seconds.
bool predicted
float32 time_since_seen  # s since the position was last measured; 0 unless predicted

geometry_msgs/Point position    # m; the target's centre, not its foot
geometry_msgs/Vector3 velocity  # m/s, along the world frame's axes
float64[36] covariance          # Row-major 6x6, of x, y, z, vx, vy, vz.
