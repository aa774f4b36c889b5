package offline

import (
	"os"
	"path/filepath"
	"slices"
	"time"
)

// seriesLayout names the backups of a series, so that they sort by age.
const seriesLayout = "paddock-20060102T150405Z.backup"

// NextInSeries returns the path for a backup that is taken at now.
func NextInSeries(dir string, now time.Time) string {
	return filepath.Join(dir, now.UTC().Format(seriesLayout))
}

// TrimSeries removes the oldest backups beside latest until keep are left, or none if keep is 0.
// It returns the names that are left. Files that NextInSeries did not name are not touched.
func TrimSeries(latest string, keep int) ([]string, error) {
	dir := filepath.Dir(latest)
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		// If the clock has gone back, latest does not sort last.
		if _, err := time.Parse(seriesLayout, entry.Name()); err == nil && entry.Name() != filepath.Base(latest) {
			names = append(names, entry.Name())
		}
	}
	for keep > 0 && len(names) >= keep {
		if err := os.Remove(filepath.Join(dir, names[0])); err != nil {
			return nil, err
		}
		names = names[1:]
	}
	return slices.Concat(names, []string{filepath.Base(latest)}), nil
}
