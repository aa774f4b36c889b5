package bench

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
)

// Figure is a plot, with a curve for each system.
type Figure struct {
	Name   string   `json:"name"`
	Title  string   `json:"title"`
	XLabel string   `json:"x_label"`
	YLabel string   `json:"y_label"`
	LogX   bool     `json:"log_x"`
	LogY   bool     `json:"log_y"`
	Curves []*Curve `json:"curves"`
}

// Curve is one line of a figure.
type Curve struct {
	System string       `json:"system"`
	Points [][2]float64 `json:"points"`
}

// plot adds a point to the figure of this name, which starts as a copy of layout.
func (r *Report) plot(layout Figure, system string, x, y float64) {
	i := slices.IndexFunc(r.Figures, func(f *Figure) bool { return f.Name == layout.Name })
	if i < 0 {
		i = len(r.Figures)
		r.Figures = append(r.Figures, &layout)
	}
	figure := r.Figures[i]
	j := slices.IndexFunc(figure.Curves, func(c *Curve) bool { return c.System == system })
	if j < 0 {
		j = len(figure.Curves)
		figure.Curves = append(figure.Curves, &Curve{System: system})
	}
	figure.Curves[j].Points = append(figure.Curves[j].Points, [2]float64{x, y})
}

// Save writes report.md, results.json and an SVG file for each figure.
func (r *Report) Save(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	results, err := json.MarshalIndent(r, "", "  ")
	err = errors.Join(err, os.WriteFile(filepath.Join(dir, "results.json"), append(results, '\n'), 0o644))
	page := r.Markdown()
	if len(r.Figures) > 0 {
		page += "\n## Plots\n"
	}
	for _, f := range r.Figures {
		err = errors.Join(err, f.save(filepath.Join(dir, f.Name+".svg")))
		page += fmt.Sprintf("\n![%s](%s.svg)\n", f.Title, f.Name)
	}
	return errors.Join(err, os.WriteFile(filepath.Join(dir, "report.md"), []byte(page), 0o644))
}

func (f *Figure) save(path string) error {
	const mostMarkedPoints = 20
	p := plot.New()
	p.Title.Text = f.Title
	p.X.Label.Text, p.Y.Label.Text = f.XLabel, f.YLabel
	p.Legend.Top, p.Legend.Left = true, true
	p.Add(plotter.NewGrid())
	for i, curve := range f.Curves {
		var points plotter.XYs
		for _, point := range curve.Points {
			if (!f.LogX || point[0] > 0) && (!f.LogY || point[1] > 0) {
				points = append(points, plotter.XY{X: point[0], Y: point[1]})
			}
		}
		line, marks, err := plotter.NewLinePoints(points)
		if err != nil {
			return err
		}
		line.Color = plotutil.DarkColors[i%len(plotutil.DarkColors)]
		line.Width = vg.Points(1.5)
		marks.Color, marks.Shape = line.Color, plotutil.Shape(i)
		p.Add(line)
		if len(points) <= mostMarkedPoints {
			p.Add(marks)
		}
		p.Legend.Add(curve.System, line)
	}
	scaleAxis(&p.X, f.LogX)
	scaleAxis(&p.Y, f.LogY)
	p.Y.Max *= 1.3 // room for the legend
	return p.Save(22*vg.Centimeter, 11*vg.Centimeter, path)
}

func scaleAxis(axis *plot.Axis, logarithmic bool) {
	var ticker plot.Ticker = plot.DefaultTicks{}
	if logarithmic && axis.Min <= axis.Max {
		axis.Scale, ticker = plot.LogScale{}, plot.LogTicks{Prec: -1}
		axis.Min, axis.Max = axis.Min/2, axis.Max*2
	} else {
		axis.Min = 0
	}
	axis.Tick.Marker = plot.TickerFunc(func(low, high float64) []plot.Tick {
		ticks := ticker.Ticks(low, high)
		for i := range ticks {
			if !ticks[i].IsMinor() {
				ticks[i].Label = count.format(ticks[i].Value)
			}
		}
		return ticks
	})
}
