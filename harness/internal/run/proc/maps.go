package proc

import "bufio"

// CountMappings counts the regions of a process's address space, which the
// kernel limits to vm.max_map_count. Regions that were never touched take no
// memory, so a leak of them does not show in RSS.
func CountMappings(files Files, pid int) (int64, error) {
	file, err := files.File(pid, "maps")
	if err != nil {
		return 0, err
	}
	defer file.Close()
	var count int64
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		count++
	}
	if err := lines.Err(); err != nil {
		return 0, asGone(err)
	}
	// A process that is ending has already given up its address space.
	if count == 0 {
		return 0, ErrGone
	}
	return count, nil
}
