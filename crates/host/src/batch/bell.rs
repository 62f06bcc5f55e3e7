//! Waking a caller that waits for its answer.
//!
//! A crowd that polls takes the processor from its leader. So on Linux each caller listens on a
//! socket that is named after its ticket and has no file. A ring carries no data, and one that is
//! lost or false only changes when the caller next looks at its inbox.

use std::time::Duration;

cfg_select! {
    target_os = "linux" => {
        use std::io;
        use std::os::linux::net::SocketAddrExt;
        use std::os::unix::net::{SocketAddr, UnixDatagram};

        /// What the caller with one ticket listens to.
        pub(super) struct Bell(UnixDatagram);

        impl Bell {
            /// `None` if the caller must poll.
            pub(super) fn new(ticket: i64) -> Option<Self> {
                if tsuiki_fault::takes_turns() {
                    return None;
                }
                address(ticket).and_then(|it| UnixDatagram::bind_addr(&it)).ok().map(Self)
            }

            /// Returns when it rings, or after about `time`.
            pub(super) fn wait(&self, time: Duration) {
                let _ = self.0.set_read_timeout(Some(time)).and_then(|()| self.0.recv(&mut []));
            }
        }

        /// Wakes those who wait with these `tickets`. It never waits itself.
        pub(super) fn ring(tickets: &[i64]) {
            let Ok(socket) = UnixDatagram::unbound() else { return };
            if socket.set_nonblocking(true).is_ok() {
                for ticket in tickets {
                    let _ = address(*ticket).and_then(|it| socket.send_to_addr(&[], &it));
                }
            }
        }

        fn address(ticket: i64) -> io::Result<SocketAddr> {
            SocketAddr::from_abstract_name(format!("tsuiki-{ticket:x}"))
        }
    }
    _ => {
        /// Other systems have no socket without a file, so there callers poll.
        pub(super) enum Bell {}

        impl Bell {
            pub(super) fn new(_: i64) -> Option<Self> {
                None
            }

            pub(super) fn wait(&self, _: Duration) {
                match *self {}
            }
        }

        pub(super) fn ring(_: &[i64]) {}
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_ring_reaches_its_own_ticket_and_no_other() {
        let [rung, other, gone] = [(); 3].map(|()| tsuiki_fault::random().cast_signed());
        let bells = [rung, other].map(|ticket| Bell::new(ticket).unwrap());
        ring(&[gone, rung]);
        let has_rung = |Bell(socket): Bell| {
            socket.set_nonblocking(true).unwrap();
            socket.recv(&mut []).is_ok()
        };
        assert_eq!(bells.map(has_rung), [true, false]);
    }
}
