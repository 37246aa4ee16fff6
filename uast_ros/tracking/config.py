"""Every threshold of the tracking loop. benchmarks/tuning.py measures what some are worth."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class TrackerConfig:
    """A score is the network's joint confidence, from 0 to 1. A similarity is the cosine between
    two embeddings. An overlap is an IoU. A target's size is the square root of its box's area.
    """

    # Prediction
    momentum: float = 0.5
    """The share of the target's velocity that is expected to carry on into the next frame."""
    velocity_rate: float = 0.5
    """How far the velocity moves towards each new measurement. Lower is smoother but lags."""
    max_prediction_seconds: float = 0.5
    """A velocity is extrapolated for no longer than this, however many frames were dropped."""

    # Localisation
    window_influence: float = 0.25
    """The weight of the cosine window, which favours candidates near the predicted box."""
    lost_window_influence: float = 0.05
    """The same while the target is lost, when the prediction says little."""
    score_power: float = 0.5
    """Scores are raised to this power, so that a faint peak can still outweigh the window."""
    scale_penalty: float = 0.1
    """How strongly a candidate is penalised for differing from the box in size or shape."""
    target_not_found_threshold: float = 0.05
    """Under this score, the target was not seen."""
    uncertain_threshold: float = 0.35
    """Under this score the target may be elsewhere, so the second search goes to re-detection."""
    stable_frames: int = 3
    """A track is stable after this many frames in a row at `uncertain_threshold` or over."""
    lost_frames: int = 3
    """A target is lost after this many frames in a row without being seen."""
    min_visible_share: float = 0.3
    """A box with less than this share inside the image is not accepted."""
    jump_overlap: float = 0.3
    """A candidate that overlaps the predicted box by less has its identity checked."""
    other_target_overlap: float = 0.4
    """An unseen target is not found on a candidate that overlaps another target by this much."""

    # The box's size
    size_rate: float = 0.6
    """How far the size moves towards a candidate's on each frame."""
    full_size_rate_score: float = 0.7
    """Under this score, `size_rate` falls in proportion."""
    crowded_size_rate: float = 0.06
    """The rate of growth beside a distractor, when a larger box may be taking in both."""
    crowded_frames: int = 12
    """How long a distractor counts as near. Once it has merged with the target it is not seen."""
    thin_aspect: float = 5.0
    """A target that starts thinner than this keeps its shape, as the network would widen it."""

    # The check against the first template, which cannot have drifted
    anchor_frames: int = 6
    """How often the second search is spent on this check."""
    anchor_window_influence: float = 0.6
    """The weight of the cosine window in that search."""
    anchor_threshold: float = 0.45
    """The score from which the box that it finds is believed."""
    anchor_overlap: float = 0.15
    """That box must also overlap the tracked one by this much."""
    anchor_size_rate: float = 0.3
    """How far the size then moves towards that box's."""

    # Re-detection
    camera_jump_sizes: float = 0.6
    """When the picture shifts by this many target sizes, the second search follows the shift."""
    camera_jump_advantage: float = 0.1
    """What it finds there must beat the first search's score by this much."""
    redetect_threshold: float = 0.3
    """The score needed to take up a lost target where it was expected."""
    near_redetect_threshold: float = 0.5
    """The score needed elsewhere within the target's reach."""
    far_redetect_threshold: float = 0.72
    """The score needed beyond its reach."""
    redetect_advantage: float = 0.15
    """A re-detection must beat the score at the predicted box by this much."""
    confirm_window_influence: float = 0.1
    """The weight of the cosine window in the search that confirms a proposal from a tile."""
    same_object_overlap: float = 0.5
    """Two candidates that overlap by more than this are one object."""
    reach_sizes: float = 2.0
    """A target's reach, in its sizes, at the moment when its track stops being stable."""
    reach_sizes_per_frame: float = 0.1
    """How fast the reach then grows."""
    full_search_frames: int = 8
    """After this many frames unseen, half of the searches at the predicted box go to tiles."""
    usual_place_rate: float = 0.05
    """How fast the target's usual place in the picture follows it. Tiles near it come first."""

    # Distractors
    distractor_threshold: float = 0.1
    """The score from which another object could be taken for the target, and is remembered."""
    distractor_overlap: float = 0.1
    """A second peak that overlaps the target by less than this is another object."""
    distractor_memory_overlap: float = 0.05
    """Its embedding is kept only if it overlaps by less than this, so none of it is the target."""
    distractor_distance_ratio: float = 0.7
    """A candidate is the distractor if it is this much nearer to that than to the prediction."""
    distractor_search_frames: int = 18
    """How often the second search is spent on a tile elsewhere, to meet distractors early."""
    unrelated_similarity: float = 0.4
    """Unrelated objects are at most this similar, so a lower similarity is no evidence."""
    redetect_similarity_margin: float = 0.05
    """A re-detection must be this much more similar to the target than to any distractor."""
    tracking_similarity_margin: float = -0.1
    """The same while the track is unbroken, when its place speaks for it."""
    distractor_embeddings: int = 32
    """How many embeddings of distractors are kept."""

    # Updating the appearance model
    update_frames: int = 3
    """How often a recent template is renewed."""
    update_threshold: float = 0.45
    """The least score at which it is."""
    update_visible_share: float = 0.9
    """The least share of the box that must be inside the image."""
    update_distractor_ratio: float = 0.6
    """Nothing is learned while a second peak has this share of the target's score."""
    template_ageing: int = 3
    """Each recent template is renewed this many times as seldom as the one before it."""
    target_embeddings: int = 12
    """How many embeddings of the target are kept. The first is always among them."""

    # Several targets
    separate_overlap: float = 0.1
    """Two targets that have once overlapped by less than this are different objects."""
    merged_overlap: float = 0.6
    """If they later overlap by more than this, the one less similar to itself is lost."""

    # The paper's loop
    paper_window_influence: float = 0.3
    """The weight of its cosine window."""
    paper_size_rate: float = 0.4
    """How far its size moves towards a candidate's, times the score."""
