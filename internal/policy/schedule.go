package policy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // for machines without a zone database
)

const minutesPerDay = 24 * 60

// schedule is when a window is in force, by the wall clock of its zone.
type schedule struct {
	// days are those on which it begins, by time.Weekday.
	days [7]bool
	// start and end are minutes after midnight. It runs into the next day if end is below start.
	start, end int
	zone       *time.Location
}

var dayNames = []string{"sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"}

// parseSchedule reads days, a range of times, or both, such as "Mon-Fri 20:00-06:00".
func parseSchedule(text string) (s schedule, err error) {
	compact := strings.ToLower(strings.Join(strings.Fields(text), ""))
	days, times := compact, "00:00-24:00"
	if i := strings.IndexAny(compact, "0123456789"); i >= 0 {
		days, times = compact[:i], compact[i:]
	}
	if days == "" && compact != "" {
		days = "sun-sat"
	}
	for item := range strings.SplitSeq(days, ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, last := weekday(from), weekday(to)
		if first < 0 || last < 0 {
			return s, fmt.Errorf("%.40q is not a day or a range of days; write a window as in Mon-Fri 20:00-06:00, or Sat,Sun", item)
		}
		for s.days[first] = true; first != last; s.days[first] = true {
			first = (first + 1) % 7
		}
	}
	from, to, _ := strings.Cut(times, "-")
	switch s.start, s.end = minuteOfDay(from), minuteOfDay(to); {
	case s.start < 0 || s.end < 0 || s.start == minutesPerDay:
		return s, fmt.Errorf("%.40q is not a range of times; write one such as 20:00-06:00", times)
	case s.start == s.end:
		return s, fmt.Errorf("%q begins when it ends; write 00:00-24:00 for the whole day", times)
	}
	return s, nil
}

func weekday(name string) int {
	return slices.IndexFunc(dayNames, func(day string) bool { return len(name) >= 3 && strings.HasPrefix(day, name) })
}

// minuteOfDay returns -1 unless the text is a time from 00:00 to 24:00.
func minuteOfDay(text string) int {
	h, m, _ := strings.Cut(text, ":")
	hours, hoursErr := strconv.ParseUint(h, 10, 8)
	minutes, minutesErr := strconv.ParseUint(m, 10, 8)
	if hoursErr != nil || minutesErr != nil || len(m) != 2 || minutes > 59 || hours*60+minutes > minutesPerDay {
		return -1
	}
	return int(hours*60 + minutes)
}

func (s *schedule) covers(t time.Time) bool {
	t = t.In(s.zone)
	day, minute := t.Weekday(), t.Hour()*60+t.Minute()
	if s.start < s.end {
		return s.days[day] && s.start <= minute && minute < s.end
	}
	return s.days[day] && minute >= s.start || s.days[(day+6)%7] && minute < s.end
}

// nextEdge returns the first time after t at which covers may change: when the
// wall clock shows the start or the end, or is put forward or back.
func (s *schedule) nextEdge(t time.Time) time.Time {
	t = t.In(s.zone).Truncate(time.Minute)
	minute := t.Hour()*60 + t.Minute()
	until := func(edge int) int { return (edge-minute+minutesPerDay-1)%minutesPerDay + 1 }
	next := t.Add(time.Duration(min(until(s.start), until(s.end))) * time.Minute)
	if _, shift := t.ZoneBounds(); shift.After(t) && shift.Before(next) {
		return shift
	}
	return next
}
