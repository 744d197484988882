//! A call that gets no answer says why.

use std::{io::Write, net::TcpListener, time::Duration};

use sika_core::wire::Request;
use sika_engine::ports::{Body, Http, Limits};
use sika_runtime::HttpClient;

async fn failure(url: String) -> String {
    let limits = Limits { timeout: Duration::from_secs(30), body: Body::Whole(100), proxy: None };
    let request = Request::get(url.parse().expect("a URL"));
    HttpClient::default().send(request, limits).await.expect_err("no answer").to_string()
}

#[tokio::test]
async fn a_closed_port_and_a_port_that_does_not_speak_https_are_told_apart() {
    assert!(failure("http://127.0.0.1:1".into()).await.contains("nothing is listening"));

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    let server = std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        stream.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n").unwrap();
        stream
    });
    assert_eq!(failure(url).await, "the host does not speak https on that port");
    drop(server.join());
}
