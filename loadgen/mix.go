package loadgen

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

type kind uint8

const (
	kindGet kind = iota
	kindExists
	kindChildren
	kindSet
	kindCreate
	kindDelete
	kindCount
)

func kindNames() []string { return []string{"get", "exists", "children", "set", "create", "delete"} }

func (k kind) isWrite() bool { return k >= kindSet }

// Mix gives each operation a weight. A connection deletes only what it has
// created, and creates instead when nothing is left.
type Mix struct {
	Get      float64 `json:"get,omitempty"`
	Exists   float64 `json:"exists,omitempty"`
	Children float64 `json:"children,omitempty"`
	Set      float64 `json:"set,omitempty"`
	Create   float64 `json:"create,omitempty"`
	Delete   float64 `json:"delete,omitempty"`
}

// Reads is a mix with this share of gets, from 0 to 1, and sets for the rest.
func Reads(share float64) Mix { return Mix{Get: share, Set: 1 - share} }

// ParseMix reads weights such as "get=8,set=1,create=0.5,delete=0.5".
func ParseMix(text string) (Mix, error) {
	var mix Mix
	for part := range strings.SplitSeq(text, ",") {
		name, number, _ := strings.Cut(part, "=")
		i := slices.Index(kindNames(), strings.TrimSpace(name))
		if i < 0 {
			return Mix{}, fmt.Errorf("the mix has %q, which is none of %s", name, strings.Join(kindNames(), ", "))
		}
		weight, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
		if err != nil {
			return Mix{}, fmt.Errorf("the mix has %q, which is not of the form name=weight", part)
		}
		*mix.weights()[i] += weight
	}
	return mix, mix.validate()
}

func (m *Mix) weights() [kindCount]*float64 {
	return [...]*float64{&m.Get, &m.Exists, &m.Children, &m.Set, &m.Create, &m.Delete}
}

func (m Mix) total() float64 { return m.Get + m.Exists + m.Children + m.Set + m.Create + m.Delete }

func (m Mix) validate() error {
	for i, weight := range m.weights() {
		if !(*weight >= 0) {
			return fmt.Errorf("the weight of %s is %v, and must be 0 or more", kindNames()[i], *weight)
		}
	}
	if total := m.total(); total == 0 || math.IsInf(total, 0) {
		return errors.New("the weights of the mix must have a positive, finite sum")
	}
	return nil
}

// String gives the shares, as in "90% get, 10% set".
func (m Mix) String() string {
	var parts []string
	for i, weight := range m.weights() {
		if *weight > 0 {
			parts = append(parts, fmt.Sprintf("%.3g%% %s", *weight/m.total()*100, kindNames()[i]))
		}
	}
	return strings.Join(parts, ", ")
}

// kindBounds maps 32 random bits to a kind: the first whose bound is above them.
type kindBounds [kindCount]uint64

func (m Mix) bounds() (b kindBounds) {
	sum := 0.0
	for i, weight := range m.weights() {
		sum += *weight
		b[i] = uint64(sum / m.total() * (1 << 32))
	}
	return b
}

func (b *kindBounds) pick(random uint32) kind {
	k := kindGet
	for k < kindDelete && uint64(random) >= b[k] {
		k++
	}
	return k
}
