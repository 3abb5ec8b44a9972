"""A Debian 13 disk that is like a fresh Raspberry Pi OS in all that pondcast touches."""

import shutil
import subprocess

from tests.rig.programs import program

SUDO_PASSWORD = "it's a $ecret"
INSTALLED = "linux-image-amd64 systemd-sysv systemd-timesyncd udev dbus openssh-server sudo python3 ca-certificates"
ON_OFFER = "mosquitto python3-venv gammu"  # to the guest's own apt, from a folder
# Emulation is slow and the test boots often, so the guest starts nothing that pondcast does not meet.
IDLE_UNITS = (
    "apt-daily.timer apt-daily-upgrade.timer e2scrub_all.timer e2scrub_reap fstrim.timer logrotate.timer cron "
    "dpkg-db-backup.timer networking ifupdown-pre getty.target systemd-logind systemd-binfmt modprobe@.service "
    "sys-kernel-debug.mount sys-kernel-tracing.mount sys-kernel-config.mount sys-fs-fuse-connections.mount "
    "dev-hugepages.mount dev-mqueue.mount proc-sys-fs-binfmt_misc.automount systemd-network-generator "
    "systemd-udev-load-credentials systemd-modules-load kmod-static-nodes systemd-networkd-persistent-storage"
)
IDLE_GENERATORS = "debug getty gpt-auto hibernate-resume rc-local run ssh system-update sysv tpm2"
IDLE_DRIVERS = (
    "ata_generic ata_piix floppy pcspkr i2c_piix4 psmouse serio_raw evdev button cfg80211 qemu_fw_cfg "
    "sha1_ssse3 sha256_ssse3 sha512_ssse3"
)
FILES = {
    "etc/hostname": "pi\n",
    "etc/hosts": "127.0.0.1 localhost pi\n",
    "etc/resolv.conf": "nameserver 127.0.0.1\n",
    "etc/fstab": "/dev/vda / ext4 defaults,noatime 0 1\n",
    "etc/apt/sources.list": "deb [trusted=yes] file:/srv/packages ./\n",
    "etc/systemd/network/wired.network": "[Match]\nType=ether\n[Network]\nDHCP=ipv4\n[DHCPv4]\nUseDNS=no\n",
    "etc/systemd/timesyncd.conf": "[Time]\nNTP=127.0.0.1\nFallbackNTP=\n",
    "usr/lib/systemd/journald.conf.d/40-volatile.conf": "[Journal]\nStorage=volatile\n",
    "etc/modprobe.d/idle.conf": "".join(f"blacklist {driver}\n" for driver in IDLE_DRIVERS.split()),
}
SMALL_INITRD = 'mkdir -p "$1/etc/initramfs-tools/conf.d" && echo MODULES=list > "$1/etc/initramfs-tools/conf.d/small"'
CUSTOMIZE = f"""
set -e
printf 'virtio_pci\\nvirtio_blk\\next4\\ncrc32c\\n' >> "$1/etc/initramfs-tools/modules"
rm "$1/usr/share/initramfs-tools/hooks/udev" "$1"/usr/share/initramfs-tools/scripts/init-*/udev
chroot "$1" update-initramfs -u
chroot "$1" useradd --create-home --groups sudo --shell /bin/bash pi
chroot "$1" systemctl enable systemd-networkd
chroot "$1" systemctl mask {IDLE_UNITS}
for name in {IDLE_GENERATORS}; do rm -f "$1/usr/lib/systemd/system-generators/systemd-$name-generator"; done
mkdir -p "$1/srv/packages/partial"
export APT_CONFIG="$MMDEBSTRAP_APT_CONFIG"
apt-get install --yes --download-only --no-install-recommends -o Dir::Cache::Archives="$1/srv/packages" {ON_OFFER}
cd "$1/srv/packages" && apt-ftparchive packages . > Packages
"""


def build(folder):
    """Leaves `disk`, `kernel`, `initrd` and the logins' `key` in the folder. It needs root and Debian's packages."""
    root, key = folder / "root", folder / "key"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    options = ["--variant=important", f"--include={INSTALLED}", f"--setup-hook={SMALL_INITRD}"]
    subprocess.run([program("mmdebstrap"), *options, f"--customize-hook={CUSTOMIZE}", "trixie", root], check=True)
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    keys = dict.fromkeys(
        ("root/.ssh/authorized_keys", "home/pi/.ssh/authorized_keys"), (folder / "key.pub").read_text()
    )
    for name, text in (FILES | keys).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    subprocess.run(["chroot", root, "chown", "-R", "pi:pi", "/home/pi"], check=True)
    subprocess.run(["chroot", root, "chpasswd"], input=f"pi:{SUDO_PASSWORD}\n", text=True, check=True)
    for name, pattern in {"kernel": "boot/vmlinuz-*", "initrd": "boot/initrd.img-*"}.items():
        shutil.copy(next(root.glob(pattern)), folder / name)
    subprocess.run([program("mkfs.ext4"), "-q", "-d", root, folder / "disk.part", "3G"], check=True)
    shutil.rmtree(root)
    (folder / "disk.part").rename(folder / "disk")
