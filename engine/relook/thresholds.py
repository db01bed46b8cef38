"""The thresholds of the rules. docs/alerts.md describes the rules themselves.

Times are seconds of video. Lengths are spans, the typical side of the field of view, so that they hold at
any resolution.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class TrackingSettings:
    """How detections become tracks, and how a polyp is followed in and out of view."""

    # Confirming a track. More of each is quieter, and later.
    confirm_after: float = 0.1  # seconds detected
    min_evidence: float = 0.25  # logits above the threshold, times seconds
    margin_range: tuple[float, float] = (0.5, 4.0)  # logits that count; so evidence takes 0.06 to 0.5 s
    first_frame: float = 0.04  # seconds that a first detection counts for, so one flash confirms nothing
    evidence_decay: float = 0.3  # logits, between strong detections; scattered flashes must not add up

    # Keeping a track. More of each splits fewer polyps, and lets a track stray onto another.
    keep_margin: float = 2.5  # logits below the threshold on which a track lives
    tentative_life: float = 0.15  # seconds without a detection, before confirmation or after lost motion
    confirmed_life: float = 0.5  # seconds without a detection, otherwise
    drawn_for: float = 0.25  # seconds that a lost outline is still drawn, moving with the picture
    max_growth: float = 2.5  # of the radius, from one detection to the next
    max_shrink: float = 1.5  # of the radius; a weak detection that is smaller still is only a part
    anchored_for: float = 0.3  # seconds that a track prefers the place of a stronger detection
    blind_reach: float = 0.08  # spans that a polyp may jump in a frame whose motion was lost

    # Following a place by camera motion. More drift gives up on a place sooner.
    travel_drift: float = 0.15  # of the distance travelled: motion is estimated as if the colon were flat
    blind_drift: float = 0.5  # spans a second against the wall, where motion is hardly more than a guess
    idle_drift: float = 0.004  # spans a second otherwise: the wall itself moves
    max_uncertainty: float = 0.6  # spans; beyond it the place is lost

    # What counts as a look at a polyp, and how it went out of view.
    away_from_rim: float = 0.12  # spans from the rim to its centre, for its time to count as inspection
    bridged_gap: float = 2.0  # seconds that the network may overlook a polyp which stays in view
    deliberate_freeze: float = 0.6  # seconds of frozen view; a recorder that stutters repeats for less
    exit_known_after: float = 0.6  # seconds; a spot that is still there by then has faded, not left
    well_seen: float = 1.0  # seconds outlined; one that fades after less, and then leaves, raises nothing
    hidden_for: float = 0.25  # seconds of unusable view; a stray bad frame hides nothing
    still_there: float = 0.5  # the similarity of a spot to itself, when nothing has come in front of it
    close_up: float = 0.35  # spans of radius from which a polyp fills the view
    close_up_lasts: float = 3.0  # seconds after that, in which any large outline is that polyp
    close_up_unfollowed: float = 4.0  # times faster that those seconds pass while the motion is lost
    embeddings: int = 32  # the latest that are kept of a polyp
    gallery_every: float = 1.5  # seconds between the views that are kept for merging
    sighting_every: float = 0.2  # seconds between the views that are kept of it


@dataclass(frozen=True)
class ReidentificationSettings:
    """When a new track is an earlier finding. Laxer values list fewer polyps twice, and may silence one."""

    remembered: int = 24  # findings that can be recognised; it bounds the work for a frame
    sure_place: float = 0.06  # spans of uncertainty up to which the place alone decides
    max_resize: float = 2.0  # and only while the polyp has about the size that it had
    slack: float = 0.03  # spans by which two places may differ and still be one
    # Of pairs of different polyps, about one in ten reaches the first similarity, one in 100 the second.
    similarity_at_place: float = 0.4  # needed where the place agrees
    similarity_nearby: float = 0.55  # needed where the scope seems not to have gone far
    similarity_anywhere: float = 0.72  # needed otherwise
    nearby_seconds: float = 10.0  # "not far": unseen for less than this,
    nearby_distance: float = 0.35  # and within this many spans on the screen
    similarity_lasts: float = 30.0  # seconds; over a whole colon, some polyps do look alike
    near_miss: float = 0.12  # short of the similarity by no more than this, a better frame may settle it
    patience: float = 0.15  # seconds that a near miss may hold back its outline
    just_left: float = 2.0  # seconds within which its last place on the screen still counts as its place
    touching: float = 0.04  # spans between two outlines up to which they are pieces of one polyp
    large: float = 0.2  # spans of radius; a smaller outline in a close-up may be another polyp
    # Cosines of embeddings. Of pairs of different polyps, about one in 100 reaches 0.8, and one in 300 0.85.
    same_look: float = 0.8  # from which two views in a row are that polyp
    same_at_a_glance: float = 0.85  # from which one view is
    other_look: float = 0.45  # below which neither correlation nor a lost track says that it is
    merge_every: float = 0.4  # seconds between tries to match a polyp in view with earlier findings
    merge_candidates: int = 3  # the latest findings that it is tried against
    merge_within: float = 60.0  # seconds since they were seen


@dataclass(frozen=True)
class AlertSettings:
    """When an alert is raised and resolved, and when a treatment is over."""

    # A missed polyp.
    min_time_in_view: float = 0.35  # seconds outlined; most false flashes are shorter
    alert_after: float = 1.3  # seconds gone; a splash or a wobble is over by then
    search_every: float = 1.0  # seconds between searches for the newest alert's place, once it is lost
    search_for: float = 60.0  # seconds until that search is given up

    # An unseen stretch.
    blind_for: float = 1.0  # seconds of unusable view that could hide a stretch of wall
    settled_after: float = 0.9  # seconds of clear view, in which the old place may yet turn up
    unsettling: float = 3.0  # a second of bad view undoes this many clear ones
    calm_after: float = 3.0  # seconds of clear view; until then, more bad view belongs to the same alert
    outside_after: float = 1.0  # seconds with no endoscopic picture: the scope has left the body
    keyframe_every: float = 0.5  # seconds between keyframes, and between searches for alerted places
    keyframes: int = 3  # recent ones that a view is compared with
    compare_every: float = 0.3  # seconds between those comparisons, after a blind spell
    watched_stretches: int = 3  # the newest alerts, which resolve when their wall is seen again
    same_view: float = 0.65  # similarity; after a wash the wall has moved, and its detail may not match

    # A treatment.
    at_hand_for: float = 3.0  # seconds unseen, within which a polyp can still be the one that is treated
    left_after: float = 8.0  # seconds elsewhere that end it; a snare or a bleed hides the place for several
    max_zoom: float = 4.0  # of the place; beyond that, the scope has gone along the colon


@dataclass(frozen=True)
class RuleSettings:
    """All thresholds of the rules, to pass to `Procedure` or `replay_features`."""

    tracking: TrackingSettings = TrackingSettings()
    reidentification: ReidentificationSettings = ReidentificationSettings()
    alerts: AlertSettings = AlertSettings()
