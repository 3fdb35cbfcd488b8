#!/bin/sh
# Runs in new mount and process namespaces. Covers every folder that a deploy writes to, then becomes sshd.
set -eu
scratch=$1 node=$2 here=$(dirname "$0")

mount -t tmpfs tmpfs "$scratch/layers"
for folder in /etc /opt /usr/local; do
  layer=$scratch/layers$folder
  mkdir -p "$layer/upper" "$layer/work"
  mount -t overlay overlay -o "lowerdir=$folder,upperdir=$layer/upper,workdir=$layer/work" "$folder"
done
for folder in /run /var/tmp /usr/local/sbin; do mount -t tmpfs tmpfs "$folder"; done
mkdir -p /run/sshd /run/systemd/system /run/unit /etc/sudoers.d

printf '%s\n' root:*:0:0::/run:/bin/sh sshd:*:100:65534::/run/sshd:/bin/false \
  pi:*:1000:1000::/run:/bin/sh guest:*:1001:1001::/run:/bin/sh >/etc/passwd
echo 'pi ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/pi
echo "127.0.0.1 localhost $(hostname)" >/etc/hosts

ln -s "$node" /usr/local/sbin/node
ln -s "$here/systemctl" "$here/journalctl" /usr/local/sbin/
ln -s /bin/true /usr/local/sbin/udevadm

sh -euc "$3"
exec /usr/sbin/sshd -D -e -f "$scratch/sshd_config"
