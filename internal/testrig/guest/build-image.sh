#!/usr/bin/env bash
# Builds what the guest test boots: a minimal Debian root with systemd, and two kernels.
# Needs Debian 12 with mmdebstrap and current package lists. Does nothing if the image is there.
set -euo pipefail

repository=$(cd "$(dirname "$0")/../../.." && pwd)
image=${CELLMETER_GUEST_IMAGE:-$repository/.cache/guest}
recipe=$(sha256sum <"$0")
if [[ -f $image/recipe && $(<"$image/recipe") == "$recipe" ]]; then
	exit 0
fi

mkdir -p "$image"
work=$(mktemp -d "$image/build.XXXXXX")
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"

# mmdebstrap ignores this machine's apt settings, and a mirror's snapshot may need this one.
check_expiry=true
eval "$(apt-config shell check_expiry Acquire::Check-Valid-Until/b)"

# Extraction runs no package scripts, so it needs no chroot, and the few files they would make are made here.
mmdebstrap --quiet --variant=extract \
	--aptopt="Acquire::Check-Valid-Until \"$check_expiry\"" \
	--include=systemd,dbus,dbus-system-bus-common,dash,coreutils,mount,util-linux,base-files,base-passwd,libc-bin \
	--include=dpkg,diffutils,gzip,init-system-helpers \
	bookworm "$work/root"
cp "$work/root/usr/share/base-passwd/passwd.master" "$work/root/etc/passwd"
cp "$work/root/usr/share/base-passwd/group.master" "$work/root/etc/group"
echo 0123456789abcdef0123456789abcdef >"$work/root/etc/machine-id"
echo "127.0.0.1 localhost" >"$work/root/etc/hosts"
rm -f "$work"/root/etc/{hostname,resolv.conf} # copied from this machine
rm -rf "$work"/root/usr/share/{doc,info,locale,man} "$work"/root/var/{cache,lib}/apt "$work"/root/dev/*
# dpkg knows nothing of extracted packages, so it is told of those that cellmeter's deb depends on.
for package in libc6 systemd; do
	{
		apt-cache show --no-all-versions "$package" | grep -E '^(Package|Version|Architecture|Maintainer|Description(-en)?):'
		printf 'Status: install ok installed\n\n'
	} >>"$work/root/var/lib/dpkg/status"
	touch "$work/root/var/lib/dpkg/info/$package.list"
done
chmod -R a+rX "$work/root" # any user can then run the test

# Cloud kernels have NVMe and ext4 built in, so the guest needs no initramfs.
# It has only the modules with which a socket tells its cgroup, and a test that wants them loads them.
fetch_kernel() {
	local version=$1 meta=$2 package
	package=$(apt-cache depends "$meta" | awk '$1 == "Depends:" && $2 ~ /^linux-image-/ { print $2 }')
	(cd "$work" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "${package:?no kernel behind $meta; run apt-get update}")
	mkdir "$work/$version"
	dpkg-deb --fsys-tarfile "$work/$package"_*.deb |
		tar -x -C "$work/$version" --wildcards './boot/vmlinuz-*' '*/inet_diag.ko*' '*/tcp_diag.ko*'
	mv "$work/$version"/boot/vmlinuz-* "$work/vmlinuz-$version"
	find "$work/$version" -name '*.ko.xz' -exec xz -d {} +
	find "$work/$version" -name '*.ko' -exec install -Dm644 -t "$work/root/modules/${package#linux-image-}" {} +
}
fetch_kernel 6.1 linux-image-cloud-amd64
fetch_kernel 6.12 linux-image-6.12-cloud-amd64

rm -rf "$image/root" "$image/recipe"
mv "$work/root" "$work"/vmlinuz-* "$image"
echo "$recipe" >"$image/recipe"
