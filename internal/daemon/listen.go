package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

const unixPrefix = "unix:"

// checkAddress refuses what would let in callers that nobody has vouched for.
func checkAddress(address, webConfig string) error {
	if path, isSocket := strings.CutPrefix(address, unixPrefix); isSocket {
		if path == "" || path[0] == '@' {
			return fmt.Errorf("%s must name a file, whose permissions say who may call", address)
		}
		return nil
	}
	host, port, err := net.SplitHostPort(address)
	if _, errPort := strconv.ParseUint(port, 10, 16); err != nil || errPort != nil {
		return fmt.Errorf("%q is neither unix:PATH nor HOST:PORT", address)
	}
	if isLoopback(host) {
		return nil
	}
	if err := checkProtected(webConfig); err != nil {
		return fmt.Errorf("refusing to listen on %s, which is not a loopback address: %w", address, err)
	}
	return nil
}

func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

func listen(address, group string) (net.Listener, error) {
	path, isSocket := strings.CutPrefix(address, unixPrefix)
	if !isSocket {
		return net.Listen("tcp", address)
	}
	gid, err := groupID(group)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(removeStale(path), os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return nil, err
	}
	// The file takes the mode of the unbound socket, so nobody else can connect before it has its group.
	config := net.ListenConfig{Control: func(_, _ string, socket syscall.RawConn) (err error) {
		return errors.Join(socket.Control(func(fd uintptr) { err = syscall.Fchmod(int(fd), 0o600) }), err)
	}}
	listener, err := config.Listen(context.Background(), "unix", path)
	if err != nil {
		return nil, err
	}
	if err = os.Chown(path, -1, gid); err == nil {
		err = os.Chmod(path, 0o660)
	}
	if err != nil {
		listener.Close()
		return nil, fmt.Errorf("cannot give the socket to its group: %w", err)
	}
	return listener, nil
}

func groupID(group string) (int, error) {
	if group == "" {
		return -1, nil
	}
	if gid, err := strconv.Atoi(group); err == nil {
		return gid, nil
	}
	found, err := user.LookupGroup(group)
	if err != nil {
		return 0, fmt.Errorf("the socket's %w", err)
	}
	return strconv.Atoi(found.Gid)
}

// removeStale removes the socket of a daemon that was killed, and nothing else.
func removeStale(path string) error {
	const longest = len(syscall.RawSockaddrUnix{}.Path) - 1
	if len(path) > longest {
		return fmt.Errorf("the socket's path %s is longer than the system's limit of %d bytes", path, longest)
	}
	info, err := os.Lstat(path)
	if err != nil {
		return nil
	} else if info.Mode().Type() != fs.ModeSocket {
		return fmt.Errorf("%s exists and is not a socket", path)
	}
	conn, err := net.Dial("unix", path)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return os.Remove(path)
	} else if err == nil {
		conn.Close()
	}
	return fmt.Errorf("another process is listening on %s", path)
}
