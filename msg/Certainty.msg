# One target, and how far it may be trusted. What is not known is NaN.

uint8 LOST=0       # Zero, so that an empty message is safe.
uint8 UNCERTAIN=1
uint8 TRACKING=2

uint8 REASON_NONE=0
uint8 REASON_NOT_FOUND=1     # It is being searched for.
uint8 REASON_NO_FRAMES=2     # No usable frame came for frame_timeout.
uint8 REASON_EXPIRED=3       # Lost for reacquire_timeout; it must be started again.
uint8 REASON_NODE_STOPPED=4

uint8 RANGE_NONE=0
uint8 RANGE_DEPTH=1
uint8 RANGE_KNOWN_HEIGHT=2
uint8 RANGE_GROUND=3

string id
string class_id
uint32 generation  # 1 at the first start, and rising with each start of the same id.
uint8 state
uint8 lost_reason

# The one to gate on: the probability that bbox is on the target (IoU >= 0.5).
# At least certainty_threshold exactly when TRACKING, 0 when LOST, and never NaN.
float32 certainty

vision_msgs/BoundingBox2D bbox  # Pixels. For a lost target, the last box believed.

float32 score  # The paper's joint confidence.

# How sharp the edges are, not whether this is the right object: the paper's C, and its
# left, top, right and bottom parts.
float32 box_certainty
float32[4] side_certainty

float32[4] side_stddev   # px; left, top, right, bottom
float32[2] velocity      # px/s of the centre; right, down
float32 time_since_seen  # s since it was last TRACKING

geometry_msgs/Vector3 bearing  # Unit vector in the camera's optical frame.
float32 bearing_stddev         # rad

float32 range         # m
float32 range_stddev  # m
uint8 range_source
