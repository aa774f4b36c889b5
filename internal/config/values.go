package config

import (
	"cmp"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/paddock/paddock/internal/logging"
)

// binding binds a zoo.cfg key to the field that it sets.
type binding struct {
	name   string
	parse  func(text string) error
	show   func() string // empty when the key is not set
	settle func() error  // fills in the default and checks the range; may be nil
	clear  func()        // only of a number
}

func textKey(name string, field *string, fallback string) binding {
	return binding{
		name: name,
		parse: func(text string) error {
			*field = text
			return nil
		},
		show: func() string { return *field },
		settle: func() error {
			*field = cmp.Or(*field, fallback)
			return nil
		},
	}
}

func secretKey(name string, field *string) binding {
	key := textKey(name, field, "")
	key.show = func() string {
		if *field == "" {
			return ""
		}
		return "(hidden)"
	}
	return key
}

func choiceKey(name string, field *string, choices ...string) binding {
	key := textKey(name, field, "")
	key.parse = func(text string) error {
		i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, text) })
		if i >= 0 {
			*field = choices[i]
		} else if text != "" {
			return fmt.Errorf("%.120q is not one of %s", text, strings.Join(choices, ", "))
		}
		return nil
	}
	return key
}

func levelKey(name string, field *string) binding {
	key := textKey(name, field, "")
	key.settle = func() error {
		_, err := logging.ParseLevel(cmp.Or(*field, "info"))
		return err
	}
	return key
}

func hostKey(name string, field *string) binding {
	key := textKey(name, field, "")
	key.parse = func(text string) error {
		*field = strings.TrimSuffix(strings.TrimPrefix(text, "["), "]")
		if _, err := netip.ParseAddr(*field); err != nil && strings.ContainsAny(*field, ":/,#\"' \t") {
			return fmt.Errorf("%.80q is not a host name or an address, without a port", text)
		}
		return nil
	}
	return key
}

func portKey(name string, field *string) binding {
	key := textKey(name, field, "")
	key.parse = func(text string) error {
		port, err := strconv.ParseUint(text, 10, 16)
		if err != nil {
			return fmt.Errorf("%.80q is not a port from 0 to 65535", text)
		}
		*field = strconv.FormatUint(port, 10)
		return nil
	}
	return key
}

func listKey(name string, field *[]string) binding {
	return binding{
		name: name,
		parse: func(text string) error {
			*field = []string{}
			for item := range strings.SplitSeq(text, ",") {
				item = strings.TrimSpace(item)
				if item != "" {
					*field = append(*field, item)
				}
			}
			return nil
		},
		show: func() string { return strings.Join(*field, ",") },
	}
}

func boolKey(name string, field *bool) binding { return switchKey(name, field, "true", "false") }

// invertedKey is for a key that is true by default, whose field says the opposite.
func invertedKey(name string, field *bool) binding { return switchKey(name, field, "false", "true") }

// switchKey sets its field when the text is on. Where ZooKeeper acts on exactly
// "yes" or "no", another spelling of that word is an error, which leaves the field alone.
func switchKey(name string, field *bool, on, off string) binding {
	return binding{
		name: name,
		parse: func(text string) error {
			lower := strings.ToLower(text)
			switch {
			case text == on, lower == on && (on == "true" || on == "false"):
				*field = true
			case lower == off, off == "yes" && lower == "true", off == "no" && lower == "false":
				*field = false
			default:
				return fmt.Errorf("%.80q is neither %s nor %s", text, on, off)
			}
			return nil
		},
		show: func() string {
			if *field {
				return on
			}
			return off
		},
	}
}

type number interface{ ~int | ~int64 }

// numberKey is a value from 0 to limit. Zero stands for fallback in a Config,
// so a file may say zero only if that is the fallback.
func numberKey[T number](
	name string, field *T, fallback, limit T,
	parse func(string) (T, error), format func(T) string,
) binding {
	least := min(fallback, 1)
	store := func(value T) error {
		if value < least || value > limit {
			return fmt.Errorf("%s is outside the range from %s to %s", format(value), format(least), format(limit))
		}
		*field = value
		return nil
	}
	return binding{
		name: name,
		parse: func(text string) error {
			value, err := parse(text)
			if err != nil {
				return err
			}
			return store(value)
		},
		show:   func() string { return format(*field) },
		settle: func() error { return store(cmp.Or(*field, fallback)) },
		clear:  func() { *field = 0 },
	}
}

func countKey(name string, field *int, fallback, limit int) binding {
	return numberKey(name, field, fallback, limit, parseInteger[int], strconv.Itoa)
}

func sizeKey[T number](name string, field *T, fallback, limit T) binding {
	parse := func(text string) (T, error) {
		if n, err := parseInteger[T](text); err == nil {
			return n, nil
		}
		// A comma may be a decimal point or a separator, and a fraction needs a unit.
		isAmbiguous := strings.Contains(text, ",") || strings.Trim(text, "0123456789.") == ""
		size, err := humanize.ParseBytes(text)
		if err != nil || size > math.MaxInt64 || isAmbiguous {
			return 0, fmt.Errorf("%.80q is not a size such as 1048576, 512MiB or 1.5GB", text)
		}
		return T(size), nil
	}
	return numberKey(name, field, fallback, limit, parse, func(n T) string { return strconv.FormatInt(int64(n), 10) })
}

// maxDuration is what fits the protocol's 32 bits of milliseconds.
const maxDuration = math.MaxInt32 * time.Millisecond

func durationKey(name string, field *time.Duration, fallback, limit time.Duration) binding {
	parse := func(text string) (time.Duration, error) {
		withUnit := text
		if _, err := strconv.ParseInt(text, 10, 64); err == nil {
			withUnit += "ms"
		}
		duration, err := time.ParseDuration(withUnit)
		if err != nil {
			return 0, fmt.Errorf("%.80q is not a whole number of milliseconds, or a time such as 2s", text)
		}
		return duration, nil
	}
	format := func(duration time.Duration) string {
		if duration%time.Millisecond != 0 {
			return duration.String()
		}
		return strconv.FormatInt(duration.Milliseconds(), 10)
	}
	key := numberKey(name, field, fallback, limit, parse, format)
	inRange := key.settle
	key.settle = func() error {
		if 0 < *field && *field < time.Millisecond {
			return fmt.Errorf("%v is less than a millisecond", *field)
		}
		return inRange()
	}
	return key
}

// orUnset lets -1 mean the default, as ZooKeeper does for some keys.
func (key binding) orUnset() binding {
	parse := key.parse
	key.parse = func(text string) error {
		if text == "-1" {
			return nil
		}
		return parse(text)
	}
	return key
}

// orNone reads zero and any negative number as a Config's zero, which is no limit or the default.
func (key binding) orNone() binding {
	parse := key.parse
	key.parse = func(text string) error {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil && n <= 0 {
			key.clear()
			return nil
		}
		return parse(text)
	}
	return key
}

func parseInteger[T number](text string) (T, error) {
	digits, base := text, 10
	if hex, isHex := strings.CutPrefix(strings.ToLower(text), "0x"); isHex {
		digits, base = hex, 16
	}
	n, err := strconv.ParseInt(digits, base, 64)
	if err != nil {
		return 0, fmt.Errorf("%.80q is not a whole number", text)
	}
	return T(n), nil
}
