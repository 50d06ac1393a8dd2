package discover

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"syscall"

	"golang.org/x/sys/unix"
)

// The structures and attributes of linux/inet_diag.h.
const (
	attrV6Only   = 11
	attrCgroupID = 21 // Linux 5.8 and later
)

type diagRequest struct {
	Header           unix.NlMsghdr
	Family, Protocol uint8
	_                [2]byte
	States           uint32
	_                [48]byte
}

type diagReply struct {
	Family     uint8
	_          [3]byte
	Port       [2]byte
	_          [2]byte
	Addr       [16]byte
	_          [40]byte
	UID, Inode uint32
}

// diagnoseListeners lists this network namespace's listening TCP sockets. It needs no privilege.
func diagnoseListeners() ([]socket, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	v4, err := dumpListeners(fd, unix.AF_INET)
	if err != nil {
		return nil, err
	}
	v6, err := dumpListeners(fd, unix.AF_INET6)
	return append(v4, v6...), err
}

func dumpListeners(fd int, family uint8) ([]socket, error) {
	request := diagRequest{Family: family, Protocol: unix.IPPROTO_TCP, States: 1 << tcpListen}
	request.Header = unix.NlMsghdr{Len: uint32(binary.Size(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST | unix.NLM_F_DUMP}
	encoded, err := binary.Append(nil, binary.NativeEndian, request)
	if err != nil {
		return nil, err
	}
	if _, err := unix.Write(fd, encoded); err != nil {
		return nil, err
	}
	var sockets []socket
	for buf := make([]byte, 32<<10); ; {
		n, err := unix.Read(fd, buf)
		if err != nil {
			return nil, err
		}
		messages, err := syscall.ParseNetlinkMessage(buf[:n])
		if err != nil {
			return nil, err
		}
		for _, message := range messages {
			ended := message.Header.Type == unix.NLMSG_DONE || message.Header.Type == unix.NLMSG_ERROR
			if ended && len(message.Data) >= 4 && binary.NativeEndian.Uint32(message.Data) != 0 {
				return nil, errors.New("sock_diag does not list TCP sockets")
			} else if ended {
				return sockets, nil
			}
			s, err := decodeSocket(message.Data)
			if err != nil {
				return nil, err
			}
			sockets = append(sockets, s)
		}
	}
}

func decodeSocket(data []byte) (socket, error) {
	var reply diagReply
	n, err := binary.Decode(data, binary.NativeEndian, &reply)
	if err != nil {
		return socket{}, err
	}
	addr := netip.AddrFrom16(reply.Addr).Unmap()
	if reply.Family == unix.AF_INET {
		addr = netip.AddrFrom4([4]byte(reply.Addr[:4]))
	}
	s := socket{addr: netip.AddrPortFrom(addr, binary.BigEndian.Uint16(reply.Port[:])), inode: uint64(reply.Inode), uid: reply.UID}
	for attrs := data[n:]; len(attrs) >= unix.SizeofRtAttr; {
		size, kind := int(binary.NativeEndian.Uint16(attrs)), binary.NativeEndian.Uint16(attrs[2:])
		if size < unix.SizeofRtAttr || size > len(attrs) {
			break
		}
		switch value := attrs[unix.SizeofRtAttr:size]; {
		case kind == attrV6Only && len(value) == 1:
			s.v6Only = value[0] != 0
		case kind == attrCgroupID && len(value) == 8:
			s.cgroupID = binary.NativeEndian.Uint64(value)
		}
		attrs = attrs[min((size+unix.RTA_ALIGNTO-1)&^(unix.RTA_ALIGNTO-1), len(attrs)):]
	}
	return s, nil
}
