package fault

// A Code names a kind of fault whose remedy lies in the caller's options.
type Code string

// The codes of faults in a model's files.
const (
	BadSum        Code = "bad_sum"
	UndeclaredEnd Code = "undeclared_end"
	WrongEnd      Code = "wrong_end"
	NeverLeft     Code = "never_left"
	Unseen        Code = "unseen"
	NoDiscount    Code = "no_discount"
	UnreadWeights Code = "unread_weights"
	WhichReward   Code = "which_reward"
	TwoStarts     Code = "two_starts"
)

// The codes of problems that a method refuses.
const (
	OtherMethod     Code = "other_method"
	SeveralOutcomes Code = "several_outcomes"
	OneOutcome      Code = "one_outcome"
	NeedsHorizon    Code = "needs_horizon"
	CannotMix       Code = "cannot_mix"
	CannotMixSteps  Code = "cannot_mix_steps"
	NeverEnds       Code = "never_ends"
	NeedsRule       Code = "needs_rule"
	NotFixed        Code = "not_fixed"
	NoFrontier      Code = "no_frontier"
)
