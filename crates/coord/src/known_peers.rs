//! The peers that a session has already been notified of.

use std::collections::BTreeSet;

use gatepost_core::{Result, record};
use gatepost_repo::state::StateDirectory;
use serde::{Deserialize, Serialize};

use crate::session::{Session, SessionKey};
use crate::session_list::SessionEntry;

#[derive(Default, Serialize, Deserialize)]
struct KnownPeers {
    sessions: BTreeSet<SessionKey>,
}

/// Records and returns the peers that are new to `session`. With none, costs one listing and one small file read.
pub fn record_new_peers(state: &StateDirectory, session: &Session) -> Result<Vec<Session>> {
    let session_key = session.key();
    let (file, mut peer_keys) = (session_key.directory(state).join("met.json"), SessionKey::list_live(state)?);
    peer_keys.retain(|key| *key != session_key);
    let load_known_peers = || record::load_ignoring_corruption::<KnownPeers>(&file).map(Option::unwrap_or_default);
    if peer_keys.is_empty()
        || load_known_peers().map(|known_peers| peer_keys.iter().all(|key| known_peers.sessions.contains(key)))?
    {
        return Ok(Vec::new());
    }
    let _lock = session_key.acquire_lock(state)?;
    let (mut known_peers, mut new_peers) = (load_known_peers()?, Vec::new());
    peer_keys.retain(|key| !known_peers.sessions.contains(key));
    for key in peer_keys {
        // A session without a record yet is retried next time. The gates report a corrupt record.
        if let Some(loaded) = Session::load(state, &key).transpose() {
            known_peers.sessions.insert(key);
            new_peers.extend(
                loaded.ok().filter(|peer| peer.is_peer_of(session) && SessionEntry::new(peer.clone()).is_active()),
            );
        }
    }
    record::store_record(&file, &known_peers).map(|()| new_peers)
}
