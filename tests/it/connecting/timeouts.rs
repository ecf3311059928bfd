//! A wait for a connection ends.

use std::net::TcpListener;

use crate::support::{THINGS, World};

#[test]
fn a_server_that_never_answers_is_exit_3() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let world = World::new(THINGS);
    let url = format!(
        "postgresql://127.0.0.1:{}/x?connect_timeout=1",
        listener.local_addr().unwrap().port()
    );

    world
        .run(&format!("run --db {url}"))
        .ends(3, &["no answer in time"]);
}
