"""Every threshold of the tracking loop. benchmarks/tuning.py measures what some are worth."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class TrackerConfig:
    """A score is the network's joint confidence, from 0 to 1. A similarity is the cosine between
    two embeddings. An overlap is an IoU. A size is the square root of a box's area. A place is the
    log-likelihood of an object being at a box: about 3 where it was just seen, and -4 anywhere.

    Durations are in seconds. Only the budgets, which share out the work, count frames.
    """

    # Budgets
    compare_frames: int = 3
    """While all is well, the target's embedding is worked out on one frame in this many."""
    check_frames: int = 6
    """In this many frames, one second search goes to the first template and one to distractors."""
    early_search_frames: int = 12
    """On this many frames after a start, every second search goes to distractors."""
    surroundings_turns: int = 2
    """Of the searches for distractors, one in this many goes to the target's surroundings."""
    max_distractors: int = 16
    """How many distractors are remembered."""
    target_embeddings: int = 12
    """How many embeddings of the target are kept. The first is always among them."""

    # Prediction
    momentum: float = 0.5
    """The share of the box's velocity in the image that is expected to carry on."""
    velocity_rate: float = 0.5
    """How far that velocity moves towards each new measurement. Lower is smoother but lags."""
    prediction_memory: float = 0.7
    """The share of a prediction's past errors that still counts against it after each frame."""
    max_prediction_seconds: float = 0.5
    """The search window moves on for no longer than this, however many frames were dropped."""

    # Localisation
    window_influence: float = 0.25
    """The weight of the cosine window, which favours candidates near the predicted box."""
    score_power: float = 0.5
    """Scores are raised to this power, so that a faint peak can still outweigh the window."""
    scale_penalty: float = 0.1
    """How strongly a candidate is penalised for differing from the box in size or shape."""
    target_not_found_threshold: float = 0.05
    """Under this score, the target was not seen."""
    uncertain_threshold: float = 0.35
    """Under this score the target may be elsewhere, so the second search goes to re-detection."""
    uncertain_similarity: float = 0.5
    """The same for the similarity. Nothing is learned under either."""
    sure_threshold: float = 0.6
    """From this score, and `sure_similarity`, everything else in view counts as a distractor."""
    sure_similarity: float = 0.7
    """See `sure_threshold`."""
    min_visible_share: float = 0.3
    """A box with less than this share inside the image is not accepted."""
    jump_overlap: float = 0.3
    """A candidate that overlaps the predicted box by less has jumped, and is checked at once."""
    tracked_place: float = 2.0
    """The place credited to a candidate that continues the track."""
    jumped_place: float = -2.0
    """The place credited to one that has jumped."""
    cut_similarity: float = 0.75
    """When the scene changes at a stroke, a less similar candidate loses the target at once."""
    blank_contrast: float = 3.0
    """A box with less contrast than this, in grey levels, may show a covered lens or a fade."""
    blank_share: float = 0.2
    """It does if that is also under this share of the target's first contrast."""

    # States
    stable_seconds: float = 0.1
    """A track is stable once it has been good for this long, and for two frames."""
    lost_seconds: float = 0.1
    """A target is lost once it has been missed for this long, and for two frames."""
    max_unsteady_seconds: float = 0.5
    """After this long in doubt a box needs `redetect_threshold`. If it recovers, it is on trial."""
    max_faint_seconds: float = 1.5
    """A box that keeps `sure_similarity` may stay in doubt for this long."""
    time_jump_seconds: float = 10.0
    """After a jump in the stamps, all places are as uncertain as after this long."""

    # The box's size
    size_rate: float = 0.4
    """How far the size moves towards a candidate's on each frame, while the two agree."""
    max_size_rate: float = 0.9
    """How far it moves while the target grows or shrinks fast."""
    fast_growth: float = 0.15
    """That is when candidates keep differing from the box by this share of its size."""
    full_size_rate_score: float = 0.7
    """Under this score, those rates fall in proportion."""
    crowded_size_rate: float = 0.06
    """The rate of growth beside a distractor, when a larger box may be taking in both."""
    crowded_seconds: float = 0.4
    """How long a distractor counts as near. Once it has merged with the target it is not seen."""

    # The check against the first template, which cannot have drifted
    anchor_window_influence: float = 0.6
    """The weight of the cosine window in that search."""
    anchor_threshold: float = 0.45
    """The score from which the box that it finds is believed."""
    anchor_overlap: float = 0.15
    """That box must also overlap the tracked one by this much."""
    anchor_size_rate: float = 0.3
    """How far the size then moves towards that box's."""

    # Updating the appearance model
    update_seconds: float = 0.1
    """The least time between two renewals of a recent template."""
    update_threshold: float = 0.45
    """The least score at which one is renewed."""
    update_visible_share: float = 0.9
    """The least share of the box that must be inside the image."""
    update_distractor_ratio: float = 0.6
    """Nothing is learned while a second peak has this share of the target's score."""
    template_ageing: int = 3
    """Each recent template is renewed this many times as seldom as the one before it."""

    # Trajectories, of the target and of distractors
    velocity_seconds: float = 0.5
    """A velocity in the scene is averaged over this long."""
    max_extrapolation_seconds: float = 4.0
    """An object that is not seen is expected to keep its velocity for this long."""
    position_error: float = 0.2
    """The standard deviation of a position that has just been measured, in sizes."""
    drift: float = 0.7
    """How fast that grows while the object is not seen, in sizes a second."""
    crossing_drift: float = 0.08
    """The same for two objects that cross. It is less, as only their relative motion matters."""
    speed_error: float = 0.12
    """It also grows by this share of the object's speed."""
    cut_error: float = 3.0
    """It also grows by this many sizes when the scene changes at a stroke."""
    max_stddev: float = 6.0
    """Its limit in sizes, apart from the camera's share."""
    usual_place_seconds: float = 3.0
    """The target's usual place in the picture is its average over this long."""
    usual_size_seconds: float = 0.7
    """Its usual size is its average over this long."""
    edge_margin: float = 1.2
    """A box that reaches the image's edge when so enlarged does not count towards that size."""

    # Telling objects apart
    log_odds_per_similarity: float = 15.0
    """How much a difference in similarity counts against one in place."""
    even_similarity: float = 0.65
    """At this similarity, two views are as likely to show one object as two."""
    unrelated_similarity: float = 0.4
    """Unrelated objects are at most this similar, so a lower similarity is no evidence."""
    similarity_noise: float = 0.04
    """Two similarities that differ by less are taken as equal."""
    clear_log_odds: float = 1.0
    """A candidate is given up to a distractor when the odds are this far against the target."""
    decisive_log_odds: float = 6.0
    """Beyond these odds, no more evidence is sought or counted."""

    # Distractors
    distractor_threshold: float = 0.1
    """The score from which another object could be taken for the target, and is remembered."""
    twin_similarity: float = 0.8
    """A distractor so similar is followed as a look-alike, even with a low score."""
    distractor_shared: float = 0.25
    """Two boxes are different objects if less than this share of the smaller lies in the other."""
    distractor_memory_shared: float = 0.1
    """An embedding is kept only under this share, so that none of it is the target's."""
    association_log_odds: float = -4.0
    """From these odds, an object is a known distractor and not a new one."""
    association_place: float = -1.5
    """A distractor that has just been seen also needs this place, so that twins stay two."""
    distractor_search_seconds: float = 0.25
    """A look-alike is searched for again after this long, as far as the budget allows."""
    distractor_misses: int = 3
    """After this many searches in vain, it is no longer followed."""

    # Crossings
    touch_margin: float = 1.3
    """A look-alike that has merged with the target stays so while its box, so enlarged, touches."""
    clear_swap_chance: float = 0.1
    """Merged objects are told apart at once if two peaks leave less than this chance of a swap."""
    twin_log_odds: float = 1.0
    """The most that appearance counts between the target and a twin, whose boxes mix the two."""
    unseen_neighbour: float = -3.0
    """A peak with a lower place is not the look-alike, which then counts as hidden."""
    unseen_target: float = -4.5
    """The same for the target. It is lower, as the target is the more likely to be seen."""

    # Re-detection
    camera_jump_sizes: float = 0.6
    """When the picture shifts by this many sizes, the second search follows the shift."""
    camera_jump_advantage: float = 0.1
    """What it finds there must beat the first search's score by this much."""
    likely_search_seconds: float = 0.4
    """For this long a lost target's likely places are searched on every frame, later on half."""
    windows_per_frame: float = 10.0
    """Tiles are widened while the frame would hold more search windows than this."""
    max_tile_zoom: float = 1.6
    """The most that they are widened by. Beyond it the target is too small for the network."""
    lost_window_influence: float = 0.05
    """The weight of the cosine window in those searches."""
    confirm_window_influence: float = 0.1
    """Its weight in the search that confirms a proposal."""
    proposal_threshold: float = 0.15
    """The least score of a proposal. The target may be off centre in a tile, or of another size."""
    proposal_slack: float = 1.5
    """For the same reason, a proposal needs this much lower log odds than a find."""
    redetect_threshold: float = 0.25
    """The least score of a find."""
    switch_log_odds: float = 1.5
    """By how much a find must beat what is being followed in doubt."""
    same_object_overlap: float = 0.5
    """Two candidates that overlap by more than this are one object."""
    other_target_overlap: float = 0.4
    """An unseen target is not found on a candidate that overlaps another target by this much."""

    # The log odds of a find
    find_score_weight: float = 0.8
    """The weight of its score's logit, against it being background."""
    find_similarity_weight: float = 5.0
    """The weight of its similarity, against the same."""
    find_shape_weight: float = 1.5
    """The weight of its change of aspect ratio, as a logarithm, against the same."""
    find_bias: float = 0.4
    """Added to those. Higher takes up more finds, of which more come to nothing."""
    find_place_weight: float = 0.5
    """The weight of its place. It is under 1, since a lost target often defies its prior."""
    unknown_place: float = -4.0
    """A place that speaks neither for a find nor against it."""
    remote_place: float = -8.0
    """No place counts as worse than this, or a target could never be found far away."""
    stranger_similarity: float = 0.7
    """At an unknown place, a find that is less similar is more likely a stranger."""

    # Provisional finds
    min_confirm_seconds: float = 0.4
    """A find is confirmed after this long at `strong_log_odds`, and later with less."""
    strong_log_odds: float = 2.0
    """See `min_confirm_seconds`."""
    max_trial_seconds: float = 2.0
    """After this long, a find that is clearly more likely a stranger is given up."""
    reach: float = 2.0
    """A find is far if it is over this many sizes from the target's likely places."""
    reach_per_second: float = 0.5
    """How fast that distance grows while the target is lost."""
    heading_seconds: float = 0.4
    """A far find is watched for this long, to see where it is coming from."""
    heading_distance: float = 0.2
    """One that has moved by fewer sizes has no heading."""

    # The keyframe, in which a find may turn out to have been beside the target
    keyframe_seconds: float = 0.5
    """How often it is renewed, while the track is sure."""
    keyframe_threshold: float = 0.45
    """The score from which an object in it may be the find."""
    keyframe_walk_seconds: float = 1.0
    """In an older keyframe the neighbouring windows are searched too, as a bystander may walk."""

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
