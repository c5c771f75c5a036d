package proc

import (
	"fmt"
	"strings"
)

// Listeners gives the sockets that listen on a TCP port in a process's network
// namespace, as its descriptors would name them.
func Listeners(files Files, pid, port int) (sockets []string, err error) {
	const (
		addressField, stateField, inodeField = 1, 3, 9
		listening                            = "0A"
	)
	table, err := readAll(files, pid, "net/tcp")
	if err != nil {
		return nil, err
	}
	table6, _ := readAll(files, pid, "net/tcp6") // a kernel may lack IPv6
	for line := range strings.Lines(string(table) + string(table6)) {
		fields := strings.Fields(line)
		if len(fields) > inodeField && fields[stateField] == listening &&
			strings.HasSuffix(fields[addressField], fmt.Sprintf(":%04X", port)) {
			sockets = append(sockets, "socket:["+fields[inodeField]+"]")
		}
	}
	return sockets, nil
}
