//! A network of nothing but a loopback, with the allowed services relayed into it.
//!
//! The child listens at each service's address inside its namespace and hands those sockets
//! back. tw-loop, outside, joins each connection to the real service.

use std::ffi::CStr;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixDatagram;
use std::sync::Arc;
use std::thread;

use rustix::fs::{Mode, OFlags};
use rustix::net::{
    AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, SocketType,
};
use rustix::process::{getegid, geteuid};

use crate::workspace::sandbox::Service;

/// The child's half.
pub struct Loopback {
    /// Where to listen, each with the number of its service.
    addresses: Vec<(SocketAddr, usize)>,
    channel: UnixDatagram,
    user_map: String,
    group_map: String,
}

/// The parent's half. Dropping it ends the relay.
pub struct Started {
    services: Vec<Service>,
    channel: UnixDatagram,
    listeners: Vec<Arc<TcpListener>>,
}

impl Loopback {
    pub fn new(services: &[Service]) -> io::Result<(Self, Started)> {
        let (inside, outside) = UnixDatagram::pair()?;
        let mut addresses = vec![];
        for (number, service) in services.iter().enumerate() {
            if let Service::Tcp { host, port } = service {
                let usual = [
                    IpAddr::from(Ipv4Addr::LOCALHOST),
                    Ipv6Addr::LOCALHOST.into(),
                ];
                let hosts = host.parse().into_iter().chain(usual);
                addresses.extend(hosts.map(|host| (SocketAddr::new(host, *port), number)));
            }
        }
        let (user, group) = (geteuid().as_raw(), getegid().as_raw());
        let loopback = Self {
            addresses,
            channel: inside,
            user_map: format!("{user} {user} 1"),
            group_map: format!("{group} {group} 1"),
        };
        let started = Started {
            services: services.to_vec(),
            channel: outside,
            listeners: vec![],
        };
        Ok((loopback, started))
    }

    /// Runs between fork and exec, so it allocates nothing.
    pub fn enter(&self) -> io::Result<()> {
        if unshare(libc::CLONE_NEWNET).is_err() {
            unshare(libc::CLONE_NEWUSER | libc::CLONE_NEWNET)?;
            write(c"/proc/self/setgroups", "deny")?;
            write(c"/proc/self/uid_map", &self.user_map)?;
            write(c"/proc/self/gid_map", &self.group_map)?;
        }
        raise_loopback()?;
        for (address, service) in &self.addresses {
            // An address may come twice, and the kernel may have no IPv6.
            if let Ok(listener) = TcpListener::bind(address) {
                self.hand_over(&listener, *service)?;
            }
        }
        Ok(())
    }

    fn hand_over(&self, listener: &TcpListener, service: usize) -> io::Result<()> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        let descriptors = [listener.as_fd()];
        control.push(SendAncillaryMessage::ScmRights(&descriptors));
        let number = service.to_ne_bytes();
        rustix::net::sendmsg(
            &self.channel,
            &[IoSlice::new(&number)],
            &mut control,
            SendFlags::DONTWAIT,
        )?;
        Ok(())
    }
}

impl Started {
    /// Starts relaying, once the child has started.
    pub fn serve(&mut self) {
        while let Some((listener, number)) = self.take_over() {
            let Some(Service::Tcp { host, port }) = self.services.get(number).cloned() else {
                continue;
            };
            let listener = Arc::new(TcpListener::from(listener));
            self.listeners.push(listener.clone());
            thread::spawn(move || {
                for client in listener.incoming().map_while(Result::ok) {
                    let service = (host.clone(), port);
                    thread::spawn(move || join(&client, &TcpStream::connect(service)?));
                }
            });
        }
    }

    fn take_over(&self) -> Option<(OwnedFd, usize)> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let mut number = 0usize.to_ne_bytes();
        let flags = RecvFlags::DONTWAIT | RecvFlags::CMSG_CLOEXEC;
        rustix::net::recvmsg(
            &self.channel,
            &mut [IoSliceMut::new(&mut number)],
            &mut control,
            flags,
        )
        .ok()?;
        match control.drain().next()? {
            RecvAncillaryMessage::ScmRights(mut descriptors) => {
                Some((descriptors.next()?, usize::from_ne_bytes(number)))
            }
            _ => None,
        }
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        for listener in &self.listeners {
            // This wakes the thread that waits in `accept`.
            let _ = rustix::net::shutdown(listener, rustix::net::Shutdown::Both);
        }
    }
}

fn join(client: &TcpStream, service: &TcpStream) -> io::Result<()> {
    let pour = |mut from: &TcpStream, mut to: &TcpStream| {
        to.set_nodelay(true)?;
        let copied = io::copy(&mut from, &mut to);
        to.shutdown(if copied.is_ok() {
            Shutdown::Write
        } else {
            Shutdown::Both
        })
    };
    thread::scope(|scope| {
        scope.spawn(|| pour(service, client));
        pour(client, service)
    })
}

fn checked(result: libc::c_int) -> io::Result<()> {
    match result {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

pub fn unshare(flags: libc::c_int) -> io::Result<()> {
    // SAFETY: the call takes no pointers, and these flags leave the descriptor table alone.
    checked(unsafe { libc::unshare(flags) })
}

fn write(path: &CStr, text: &str) -> io::Result<()> {
    let file = rustix::fs::open(path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
    rustix::io::write(file, text.as_bytes())?;
    Ok(())
}

fn raise_loopback() -> io::Result<()> {
    let socket = rustix::net::socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    // SAFETY: all zeros is a valid `ifreq`, and it outlives the call that reads it.
    checked(unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&b"lo".map(|byte| byte as libc::c_char));
        request.ifr_ifru.ifru_flags = (libc::IFF_UP | libc::IFF_RUNNING) as libc::c_short;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request)
    })
}
