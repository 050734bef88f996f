package bulk

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/itchyny/timefmt-go"

	"github.com/cassd/cassd/engine/value"
)

var (
	errNoSuchDay = errors.New("its month has no such day")
	errShortYear = errors.New("a year has four digits, unless DATETIMEFORMAT has %y")
)

// isoLike captures a year, a month and a day, then perhaps an hour, a minute, a second, a fraction and AM or PM, and a zone.
// The parts after the hour come with their separators.
var isoLike = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^([+-]?\d+)-(\d\d?)-(\d\d?)` +
		`(?:[T ](\d\d?)(:\d\d?|\.\d\d)?(:\d\d?|\.\d\d)?([.,]\d*|:\d{3})?(?: ?([AP]M)\b)?|T$)? ?(\D.*)?$`)
})

// parseDate refuses a bare number, which the server would take for a count of days, as 20240131 hardly is.
func parseDate(text string) ([]byte, error) {
	if day, err := time.Parse("2006-1-2", strings.TrimPrefix(text, "+")); err == nil {
		text = day.Format(time.DateOnly)
	}
	v, err := value.Date.Parse(text)
	if err != nil || strings.Count(text, "-") < 2 {
		return nil, errors.New("it must be a day of the calendar, written YYYY-MM-DD")
	}
	return v, nil
}

// parseTime refuses a bare number, which the server would take for nanoseconds, as 1230 hardly is.
func parseTime(text string) ([]byte, error) {
	v, err := value.Time.Parse(strings.TrimSuffix(text, "."))
	if err != nil || !strings.Contains(text, ":") {
		return nil, errors.New("it must be a time of day, written HH:MM:SS, with up to nine digits after a point")
	}
	return v, nil
}

// parseTimestamp takes the given format or, failing that, ISO 8601 as programs bend it, or milliseconds.
func parseTimestamp(format, text string) ([]byte, error) {
	instant, err := timefmt.Parse(text, format)
	if err != nil { // To Python, any run of blanks is one.
		text = strings.Join(strings.Fields(text), " ")
		instant, err = timefmt.Parse(text, format)
	}
	if err == nil {
		switch zone, offset := instant.Zone(); {
		case offset == 0 && !strings.Contains(format, "%z") && !slices.Contains([]string{"", "UTC", "GMT"}, zone):
			return nil, fmt.Errorf("%%Z reads only UTC and GMT: write an offset in place of %s, and read it with %%z", zone)
		case instant.Day() <= 3 && wasCarried(instant, format, text):
			return nil, errNoSuchDay
		case instant.Year() < 100 && !strings.Contains(text, fmt.Sprintf("%04d", instant.Year())):
			return nil, errShortYear
		}
		return value.FromInt64(instant.UnixMilli()), nil
	}
	// Under a format such as %Y%m%d, a short number is a faulty date and no count of milliseconds.
	if strings.Trim(text, digits) == "" {
		if sample := timefmt.Format(time.Unix(0, 0).UTC(), format); strings.Trim(sample, digits) == "" && len(text) <= len(sample) {
			return nil, fmt.Errorf("it is not of the form %s, which DATETIMEFORMAT sets", format)
		}
	}
	if match := isoLike().FindStringSubmatch(text); match != nil {
		if text, err = asCQL(match); err != nil {
			return nil, err
		}
	}
	v, err := value.Timestamp.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("it is neither ISO 8601 nor of the form %s, which DATETIMEFORMAT sets", format)
	}
	return v, nil
}

// wasCarried finds a day such as 30 February, which the library carries into March, by reading it again in January.
func wasCarried(instant time.Time, format, text string) bool {
	inJanuary, err := timefmt.Parse(text+" 01", format+" %m")
	return err == nil && inJanuary.Day() != instant.Day()
}

// asCQL respells a match of isoLike. It refuses what the server would misread: 21-03-04 as the year 21, and 30 February as the 28th.
func asCQL(match []string) (string, error) {
	bare := func(group int) string { return strings.TrimLeft(match[group], ":.,") }
	number := func(group int) int {
		n, _ := strconv.Atoi(bare(group)) // A part that is absent is zero.
		return n
	}
	year, month, day, hour := number(1), number(2), number(3), number(4)
	switch half := strings.ToUpper(match[8]); {
	case match[7] != "" && match[6] == "": // a fraction of an hour or of a minute
		return match[0], nil
	case len(match[1]) < 4:
		return "", errShortYear
	case time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Day() != day:
		return "", errNoSuchDay
	case year < 1: // The server takes such a year only without a time.
		return match[0], nil
	case half == "PM" && hour < 12:
		hour += 12
	case half == "AM" && hour == 12:
		hour = 0
	}
	// After an offset, Go writes the zone's name, and Java writes it in brackets.
	zone := match[9]
	if end := strings.IndexAny(zone, " ["); end > 0 && strings.ContainsAny(zone[:1], "+-Z") && !strings.ContainsAny(zone[end:], digits) {
		zone = zone[:end]
	}
	if strings.EqualFold(zone, "z") || strings.EqualFold(zone, "utc") {
		zone = "Z"
	}
	return fmt.Sprintf("%d-%d-%d %d:%d:%d.%.9s %s", year, month, day, hour, number(5), number(6), bare(7), cmp.Or(zone, "Z")), nil
}
