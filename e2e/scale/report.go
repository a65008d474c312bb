package scale

import (
	"fmt"
	"strings"
	"text/tabwriter"
)

func (p phase) row() []string {
	return []string{
		p.store, p.name, fmt.Sprintf("%.2f s", p.took.Seconds()), fmt.Sprintf("%.2f s", p.server), fmt.Sprintf("%.2f s", p.database), fmt.Sprintf("%.2f s", p.agents),
		fmt.Sprintf("%.0f", p.reads), fmt.Sprintf("%.0f", p.writes), fmt.Sprintf("%.0f MiB", p.peak),
	}
}

// judge notes a result that must be at most the target.
func (r *run) judge(work string, result, target float64, unit string) {
	outcome := "MISSED"
	if result <= target {
		outcome = "met"
	}
	r.verdicts = append(r.verdicts, []string{r.store, work, fmt.Sprintf("%g %s", target, unit), fmt.Sprintf("%.4g %s", result, unit), outcome})
}

// noteSize notes bytes, in a unit of so many.
func (r *run) noteSize(what string, bytes, each float64, unit string) {
	r.sizes = append(r.sizes, []string{r.store, what, fmt.Sprintf("%.1f %s", bytes/each, unit)})
}

// noteCost notes what one of n things used.
func (r *run) noteCost(what string, all usage, n float64) {
	u := usage{}.add(1/n, all)
	r.costs = append(r.costs, []string{
		r.store, what, fmt.Sprintf("%.2f ms", 1000*u.server), fmt.Sprintf("%.2f ms", 1000*u.database),
		fmt.Sprintf("%.1f", u.reads), fmt.Sprintf("%.1f", u.writes), fmt.Sprintf("%.1f KiB", u.carried/1024),
	})
}

func (r *run) print() {
	fmt.Fprintf(r.Report, "\n%d SIMULATED agents, half on gRPC and half on NATS, with %d releases each\n", r.Agents, r.Releases)
	var phases [][]string
	for _, p := range r.phases {
		phases = append(phases, p.row())
	}
	r.table("STORE\tWORK\tTIME\tSERVER CPU\tDATABASE CPU\tAGENTS' CPU\tSTORE READS\tWRITES\tPEAK MEMORY", phases)
	r.table("STORE\tCOST OF\tSERVER CPU\tDATABASE CPU\tSTORE READS\tWRITES\tAGENT'S TRAFFIC", r.costs)
	r.table("STORE\tSIZE OF\t", r.sizes)
	r.table("STORE\tWORK\tTARGET\tRESULT\t", r.verdicts)
}

func (r *run) table(heading string, rows [][]string) {
	table := tabwriter.NewWriter(r.Report, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "\n", heading, "\n")
	for _, row := range rows {
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	_ = table.Flush()
}
