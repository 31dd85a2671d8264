package catalog

// The alerts that the analysis can foresee, or withhold.
const (
	AlertSkewSustained          = "SpreadSkewSustained"
	AlertAwaitingCapacity       = "SpreadAwaitingCapacity"
	AlertPinnedByVolumes        = "SpreadPinnedByVolumes"
	AlertSkewMinor              = "SpreadSkewMinor"
	AlertSingleZone             = "SpreadSingleZone"
	AlertSingleNode             = "SpreadSingleNode"
	AlertNodeConcentration      = "SpreadNodeConcentration"
	AlertZoneImbalance          = "SpreadZoneImbalance"
	AlertPodsBlocked            = "SpreadPodsBlocked"
	AlertPodsUnplaceable        = "SpreadPodsUnplaceable"
	AlertConstraintIneffective  = "SpreadConstraintIneffective"
	AlertRebalanceBlockedByPDB  = "SpreadRebalanceBlockedByPDB"
	AlertEvictionsWithoutPDB    = "SpreadEvictionsWithoutPDB"
	AlertCannotBeReplaced       = "SpreadCannotBeReplaced"
	AlertWebhookInOneZone       = "SpreadWebhookInOneZone"
	AlertDNSWontSurviveZoneLoss = "SpreadDNSWontSurviveZoneLoss"
	AlertWontSurviveZoneLoss    = "SpreadWontSurviveZoneLoss"
	AlertNoRoomForZoneLoss      = "SpreadNoRoomForZoneLoss"
	AlertScaleUpBlocked         = "SpreadScaleUpBlocked"
)

// DefaultMinExcessPercent is the excess over maxSkew, as a percentage of the counted pods, from which skew is a warning.
const DefaultMinExcessPercent = 2

// ZoneImbalancePercent is how full the fullest zone must be, against an even share, for AlertZoneImbalance.
const ZoneImbalancePercent = 140

// Withheld is why a workload does not raise an alert whose condition holds: a value of the reason label.
type Withheld string

// The reasons to withhold an alert.
const (
	// WithheldMuted follows MuteAnnotation.
	WithheldMuted Withheld = "muted"
	// WithheldForPeer says that another workload carries the alert for both.
	WithheldForPeer Withheld = "peer"
	// WithheldYielding says that another finding tells the same story better.
	WithheldYielding Withheld = "yields"
	// WithheldExempt says that the finding holds, but the alert asks for more.
	WithheldExempt Withheld = "exempt"
)

// AlertLabels names one alert of a workload, followed by more labels. Those that the alert lacks are empty.
func AlertLabels(more ...string) []string {
	return append(ConstraintLabels("finding", "alert"), more...)
}
