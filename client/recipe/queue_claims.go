package recipe

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// delayMarker starts the name of a delay: then come its end, in Unix milliseconds, and its item.
const delayMarker = "until-"

func delayName(item string, end time.Time) string {
	return fmt.Sprintf("%s%d-%s", delayMarker, end.UnixMilli()+1, item) // rounded up
}

// claimList is what the children of a queue's claims say at one time.
type claimList struct {
	items       map[string]bool   // those that are out or delayed
	endedDelays map[string]string // their names, by item
	nextEnd     time.Time         // of any other delay; zero if there is none
}

func readClaims(names []string, now time.Time) claimList {
	list := claimList{items: make(map[string]bool, len(names)), endedDelays: map[string]string{}}
	for _, name := range names {
		at := strings.LastIndex(name, itemMarker)
		if at < 0 {
			continue
		}
		item := name[at:]
		end, isDelay := delayEnd(name[:at])
		if isDelay && !end.After(now) {
			list.endedDelays[item] = name
			continue
		}
		list.items[item] = true
		if isDelay && (list.nextEnd.IsZero() || end.Before(list.nextEnd)) {
			list.nextEnd = end
		}
	}
	return list
}

func delayEnd(prefix string) (end time.Time, isDelay bool) {
	digits, marked := strings.CutPrefix(prefix, delayMarker)
	if !marked {
		return end, false
	}
	milliseconds, err := strconv.ParseInt(strings.TrimSuffix(digits, "-"), 10, 64)
	return time.UnixMilli(milliseconds), err == nil
}
