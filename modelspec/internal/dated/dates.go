package dated

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"robustmdp/internal/fault"
)

// Layouts for [time.Parse], once the separators of a date have become single spaces.
var (
	unambiguousLayouts = []string{
		"2006 1 2", "20060102", "2006 Jan 2", "2 Jan 2006", "2 January 2006", "2 Jan 06", "2Jan2006",
		"Jan 2 2006", "January 2 2006", "Jan 2 06", "Monday January 2 2006", "Monday 2 January 2006",
		"Mon Jan 2 2006", "Mon 2 Jan 2006",
	}
	layoutsByFormat = map[string][]string{
		"mdy": slices.Concat(unambiguousLayouts, []string{"1 2 2006", "1 2 06"}),
		"dmy": slices.Concat(unambiguousLayouts, []string{"2 1 2006", "2 1 06"}),
	}
	clockLayouts = []string{"15:04:05", "15:04", "3:04:05PM", "3:04PM"}
	zoneLayouts  = []string{"Z07:00", "Z0700", "Z07", "MST"}

	clockSuffix   = regexp.MustCompile(`[T ,]+(\d{1,2}:\d\d.*)$`)
	dateSeparator = regexp.MustCompile(`[-/.,\s]+`)
)

// A spreadsheet counts days from serialEpoch. Only the serial numbers of about 1982 to 2091 are taken for dates.
var serialEpoch = time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC)

const minSerial, maxSerial = 30_000, 70_000

var (
	errNotDate = errors.New("is not a date")
	errZone    = errors.New("has a time zone, and its day depends on the zone")
)

// parseDate returns the start, in UTC, of the day that text names.
func parseDate(text string, layouts []string) (time.Time, error) {
	serial, err := strconv.Atoi(strings.TrimSuffix(text, ".0"))
	if err == nil && serial >= minSerial && serial <= maxSerial {
		return serialEpoch.AddDate(0, 0, serial), nil
	}
	clock := ""
	if match := clockSuffix.FindStringSubmatch(text); match != nil {
		text, clock = strings.TrimSuffix(text, match[0]), strings.Join(strings.Fields(strings.ToUpper(match[1])), "")
	}
	text = strings.TrimSpace(dateSeparator.ReplaceAllString(text, " "))
	for _, layout := range layouts {
		if day, err := time.Parse(layout, text); err == nil {
			return applyClock(day, clock)
		}
	}
	return time.Time{}, errNotDate
}

// applyClock returns the day that a timestamp stands for: the day as written, unless it has a time zone. Then it
// is often a midnight converted to another zone, so a time after noon may belong to the next day.
func applyClock(day time.Time, clock string) (time.Time, error) {
	if clock == "" {
		return day, nil
	}
	for _, layout := range clockLayouts {
		if _, err := time.Parse(layout, clock); err == nil {
			return day, nil
		}
		for _, zone := range zoneLayouts {
			instant, err := time.Parse(time.DateOnly+" "+layout+zone, day.Format(time.DateOnly)+" "+clock)
			switch {
			case err != nil:
			case instant.Hour() < 12:
				return day, nil
			case instant.Unix()%secondsPerDay == 0:
				return instant.UTC(), nil
			default:
				return time.Time{}, errZone
			}
		}
	}
	return time.Time{}, errNotDate
}

const secondsPerDay = 24 * 60 * 60

// A dateCell is one distinct text of the date column.
type dateCell struct {
	text string
	line int  // of its first selected row, or else of its first row
	used bool // by a selected row
}

// resolveDates parses the used cells. Without Options.DateFormat, the order of day and month is the one that fits
// every cell, those of unselected rows included.
func (o Options) resolveDates(cells []dateCell) ([]time.Time, error) {
	formats := slices.Sorted(maps.Keys(layoutsByFormat))
	if o.DateFormat != "" {
		formats = []string{o.DateFormat}
	}
	days := map[string][]time.Time{}
	conflicts := map[string]dateCell{} // the first cell that fits only the other format
	var faults []*fault.Error
	for _, cell := range cells {
		var failed []string
		var cause error
		for _, format := range formats {
			day, err := parseDate(cell.text, layoutsByFormat[format])
			if days[format] = append(days[format], day); err != nil {
				failed, cause = append(failed, format), err
			}
		}
		if len(failed) == len(formats) && cell.used {
			if faults = append(faults, o.newDateError(cell, cause)); len(faults) > fault.MaxFaults {
				break
			}
		} else if len(failed) == 1 && len(formats) > 1 && conflicts[failed[0]].line == 0 {
			conflicts[failed[0]] = cell
		}
	}
	if faults != nil {
		return nil, fault.Join(faults)
	}
	formats = slices.DeleteFunc(formats, func(format string) bool { return conflicts[format].line > 0 })
	if len(formats) == 0 {
		dayFirst, monthFirst := conflicts["mdy"], conflicts["dmy"]
		cause := fmt.Sprintf("the date %s has the day first, but %s on line %d has the month first",
			fault.Quote(dayFirst.text), fault.Quote(monthFirst.text), monthFirst.line)
		return nil, o.newError(dayFirst.line, cause, isoRemedy)
	}
	chosen, other := days[formats[0]], days[formats[len(formats)-1]]
	for i, cell := range cells {
		if cell.used && !chosen[i].Equal(other[i]) {
			cause := fmt.Sprintf("the date %s is ambiguous: it could be %s or %s",
				fault.Quote(cell.text), other[i].Format(time.DateOnly), chosen[i].Format(time.DateOnly))
			return nil, o.newError(cell.line, cause, "set date_format to mdy (month first) or dmy (day first)")
		}
	}
	return chosen, o.checkYearPosition(cells, chosen)
}

// checkYearPosition rejects dates such as 20-03-01, 20-03-02, 20-03-03. They parse with the year last, but then
// span at least minSpanRatio times as long as with the year first.
func (o Options) checkYearPosition(cells []dateCell, days []time.Time) error {
	const minSpanRatio = 10
	var parsed, yearFirst []time.Time
	for i, cell := range cells {
		day, _ := parseDate(cell.text, []string{"06 1 2"}) // zero if the year cannot be first
		if day.IsZero() || days[i].IsZero() {
			return nil
		}
		parsed, yearFirst = append(parsed, days[i]), append(yearFirst, day)
	}
	getSpan := func(days []time.Time) time.Duration {
		return slices.MaxFunc(days, time.Time.Compare).Sub(slices.MinFunc(days, time.Time.Compare))
	}
	if o.DateFormat == "" && getSpan(parsed)/minSpanRatio > getSpan(yearFirst) {
		cause := fmt.Sprintf("the date %s is ambiguous: its year could be first or last", fault.Quote(cells[0].text))
		return o.newError(cells[0].line, cause, isoRemedy+", or set date_format if the year is last")
	}
	return nil
}

const isoRemedy = "write dates as YYYY-MM-DD"

func (o Options) newDateError(cell dateCell, err error) *fault.Error {
	cause := fmt.Sprintf("%s %v", fault.Quote(cell.text), err)
	if o.DateFormat != "" && errors.Is(err, errNotDate) {
		return o.newError(cell.line, cause+" under date_format "+o.DateFormat, "change date_format, or "+isoRemedy)
	}
	return o.newError(cell.line, cause, isoRemedy)
}
