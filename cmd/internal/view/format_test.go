package view

import (
	"math"
	"slices"
	"strings"
	"testing"

	"robustmdp/solver"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

func TestNumbersAndWords(t *testing.T) {
	s := loadSubject(t, "covid")
	for _, c := range [][2]any{
		{FormatNumber(math.Copysign(0, -1)), "0"},
		{FormatNumber(1234567.8), "1234568"},
		{FormatNumber(-1.23456789e-7), "-1.23457e-07"},
		{FormatPercent(0.0123456), "1.23%"},
		{FormatPercent(12.5), "1250%"},
		{FormatCount(-123456), "-123,456"},
		{Pluralize(1200, "distinct policy"), "1,200 distinct policies"},
		{newAlignedFormatter(35)(0.0490909), Numeral("0.049091")},
		{newAlignedFormatter(34052)(34052.4921974), Numeral("34052.4922")},
		{newAlignedFormatter(35)(3e-9), Numeral("3.0e-09")},
		{newAlignedFormatter(2e-6)(1.234567e-6), Numeral("1.23457e-06")},
		{EscapeLabel("a\x1b[2J\u202e\n北"), `a\x1b[2J\u202e\n北`},
		{s.DescribeCriterion(risk.Default), "50% mean + 50% average of the worst 10% of outcomes"},
		{s.DescribeCriterion(risk.Criterion{Lambda: 0.7, Alpha: 0.999}),
			"30% mean + 70% average of the worst 0.1% of outcomes"},
		{s.DescribeCriterion(risk.Criterion{Lambda: 1, Alpha: 1}), "the worst outcome"},
		{s.DescribeCriterion(risk.Criterion{Lambda: 1}), "the mean over outcomes"},
		{DescribeStatus(&solver.Result{Status: solver.Optimal, Gap: 0.02}), "proven best, to within 2%"},
		{DescribeStatus(&solver.Result{Status: solver.TimeLimit, Bound: 11, Gap: 0.1}),
			"not proven best, as the time limit passed; no policy can beat 11, which is 10% away"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, expected %q", c[0], c[1])
		}
	}
}

func TestCautionWithCosts(t *testing.T) {
	robust := &solver.Result{Plan: mdp.Plan{Policy: mdp.Policy{1}}, Alpha: 1, Mean: 11, CVaR: 15}
	neutral := &solver.Result{Status: solver.Optimal, Mean: 10, CVaR: 20}
	got := loadSubject(t, "sir").describeCaution(robust, neutral)
	if !strings.HasSuffix(got, "mean cost is worse by 1 (10%), and the worst parameter set is better by 5 (25%).") {
		t.Error(got)
	}
}

func TestSelectTop(t *testing.T) {
	got := selectTop([]float64{3, 9, 1, 7, 8, 2}, 3, func(x float64) float64 { return x })
	if !slices.Equal(got, []float64{9, 8, 7}) {
		t.Error(got)
	}
}

func TestNothingIsClaimedWithoutAProof(t *testing.T) {
	unproven := &solver.Result{Status: solver.TimeLimit, Gap: 0.1}
	got := loadSubject(t, "sir").describeCaution(unproven, unproven)
	if !strings.HasPrefix(got, "What caution costs is not proven: the best policy found") {
		t.Error(got)
	}
	got = DescribeStatus(&solver.Result{Status: solver.Unproven, Gap: 1e-15})
	if !strings.HasPrefix(got, "best to within rounding") {
		t.Error(got)
	}
}
