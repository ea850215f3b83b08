package render

import (
	"math"
	"strconv"
	"time"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"

	"robustmdp/cmd/internal/view"
	"robustmdp/internal/round"
)

// flatRange is the relative range below which values differ by little more than rounding. An axis shows
// them as equal, and does not magnify the noise.
const flatRange = 1e-9

func configureAxis(axis *plot.Axis, a view.Axis, tickCount int, length vg.Length) {
	const minTickCount = 5
	axis.Label.TextStyle.Font, axis.Label.TextStyle.Color = newTextStyle(10).Font, view.Ink
	axis.Label.Text, axis.Label.Padding = truncateLabel(a.Label, newTextStyle(10), length), 4
	axis.Tick.Label.Font, axis.Tick.Label.Color = newTextStyle(9).Font, axisColor
	axis.Color, axis.Tick.Color, axis.Tick.Length, axis.Padding = axisColor, axisColor, 3, 2

	for _, x := range a.Include {
		axis.Min, axis.Max = min(axis.Min, x), max(axis.Max, x)
	}
	if axis.Min > axis.Max {
		axis.Min, axis.Max = 0, 0
	}
	switch span, size := axis.Max-axis.Min, max(-axis.Min, axis.Max); {
	case size == 0:
		axis.Max = 1
	case span <= flatRange*size:
		axis.Min, axis.Max = axis.Min-size/10, axis.Max+size/10
	case a.Pad:
		axis.Min, axis.Max = axis.Min-span/12, axis.Max+span/12
	}
	switch tickCount = max(tickCount, minTickCount); {
	case a.Names != nil:
		axis.Tick.Marker = listNamedTicks(a.Names, 2*tickCount)
	case !a.Origin.IsZero():
		axis.Tick.Marker = dateTicks{a.Origin, tickCount}
	case a.Log:
		axis.Scale, axis.Tick.Marker = plot.LogScale{}, logTicks{2 * tickCount}
	default:
		axis.Tick.Marker = roundTicks{a, tickCount}
	}
}

// roundTicks are at most about count ticks, at round numbers.
type roundTicks struct {
	view.Axis
	count int
}

func (t roundTicks) Ticks(low, high float64) (ticks []plot.Tick) {
	if t.Floor != nil {
		low = min(max(low, *t.Floor), (low+high)/2)
	}
	step := round.Up((high - low) / float64(t.count))
	if t.Integer {
		step = max(step, 1)
	}
	for i := math.Ceil(low/step - flatRange); i*step <= high+step*flatRange; i++ {
		ticks = append(ticks, plot.Tick{Value: min(max(i*step, low), high), Label: t.formatTick(i*step, step)})
	}
	return ticks
}

// formatTick formats x with the digits that ticks a step apart need.
func (t roundTicks) formatTick(x, step float64) string {
	unit := ""
	switch {
	case t.Percent:
		x, step, unit = 100*x, 100*step, "%"
	case x == 0:
	case step < 1e-5 || step >= 1e9:
		return strconv.FormatFloat(x, 'g', 12, 64)
	case step >= 1e5:
		x, step, unit = x/1e6, step/1e6, "M"
	}
	if x == 0 {
		return "0" + unit
	}
	return strconv.FormatFloat(x, 'f', max(0, -int(math.Floor(math.Log10(step)+flatRange))), 64) + unit
}

// logTicks are at 1, 2 and 5 times the powers of ten, or at the powers alone if those exceed maxCount.
type logTicks struct{ maxCount int }

func (t logTicks) Ticks(low, high float64) (ticks []plot.Tick) {
	multiples := []float64{1, 2, 5}
	if float64(len(multiples))*math.Log10(high/low) > float64(t.maxCount) {
		multiples = multiples[:1]
	}
	for exponent := int(math.Floor(math.Log10(low))); math.Pow10(exponent) <= high; exponent++ {
		for _, multiple := range multiples {
			if x := multiple * math.Pow10(exponent); x >= low && x <= high {
				ticks = append(ticks, plot.Tick{Value: x, Label: view.FormatRounded(x, 0)})
			}
		}
	}
	return ticks
}

// dateTicks are at most about count ticks: on the first days of months, or else some days or weeks apart.
// The first tick, and each that starts a year, shows its year.
type dateTicks struct {
	origin time.Time
	count  int
}

func (t dateTicks) Ticks(low, high float64) (ticks []plot.Tick) {
	const daysPerMonth, maxWeeks, day = 30, 3, 24 * time.Hour
	days := int(math.Ceil((high - low) / float64(t.count)))
	date, months, layout := t.origin.AddDate(0, 0, int(math.Ceil(low))), 0, "2 Jan"
	switch {
	case days > 7*maxWeeks:
		months, days, layout = (days-1)/daysPerMonth+1, 0, "Jan"
		for months < 12 && 12%months != 0 || months > 12 && months%12 != 0 {
			months++
		}
		date = time.Date(date.Year(), time.January, 1, 0, 0, 0, 0, time.UTC)
	case days > 3:
		days = 7 * ((days-1)/7 + 1)
	}
	for year := 0; ; date = date.AddDate(0, months, days) {
		x := float64(date.Sub(t.origin) / day)
		if x > high {
			return ticks
		} else if x < low {
			continue
		}
		label := date.Format(layout)
		if date.Year() != year {
			label, year = label+date.Format(" 2006"), date.Year()
		}
		ticks = append(ticks, plot.Tick{Value: x, Label: label})
	}
}

func listNamedTicks(names []string, maxCount int) (ticks plot.ConstantTicks) {
	const maxWidth = 70
	for i := 0; i < len(names); i += (len(names)-1)/maxCount + 1 {
		ticks = append(ticks, plot.Tick{Value: float64(i), Label: truncateLabel(names[i], newTextStyle(9), maxWidth)})
	}
	return ticks
}
