//! The labs on a real network, between two namespaces of the test's own.

use std::process::Command;

use crate::common::*;

/// Runs `script` in the scratch folder, with wiretoll on its path. `None` without root.
fn on_two_hosts(scratch: &Scratch, script: &str) -> Option<Ran> {
    let can_unshare = |prefix: &&str| {
        Command::new(prefix)
            .args(["unshare", "--net", "--pid", "--fork", "true"])
            .stdin(std::process::Stdio::null())
            .output()
            .is_ok_and(|ran| ran.status.success())
    };
    let Some(prefix) = ["env", "sudo"]
        .into_iter()
        .filter(|prefix| *prefix == "env" || std::env::var_os("CI").is_some())
        .find(can_unshare)
    else {
        skip("root, for namespaces with real users");
        return None;
    };
    if !["/usr/sbin/ip", "/sbin/ip"].iter().any(|ip| std::path::Path::new(ip).exists()) {
        skip("ip, from iproute2");
        return None;
    }
    let folder = std::path::Path::new(env!("CARGO_BIN_EXE_wiretoll")).parent().unwrap().display();
    let script = format!(
        "export PATH=\"{folder}:$PATH:/usr/sbin\" XDG_CACHE_HOME=$PWD\n\
         trap 'chmod -R a+rwX .' EXIT\nunset http_proxy https_proxy HTTP_PROXY HTTPS_PROXY\n\
         {}{script}",
        include_str!("two_hosts.sh")
    );
    let mut command = Command::new(prefix);
    command
        .args([
            "unshare",
            "--net",
            "--mount",
            "--pid",
            "--fork",
            "--mount-proc",
            "sh",
            "-c",
            &script,
        ])
        .current_dir(scratch.path(""));
    Some(command.output().unwrap().into())
}

#[test]
fn the_built_in_client_loads_from_nginx_and_captures_only_its_own_flows() {
    if !has("/usr/sbin/nginx") || !has("curl") || !has("openssl") {
        return;
    }
    let scratch = Scratch::new();
    scratch.file(
        "index.html",
        "<img src=a.bin><link rel=stylesheet href='/b.bin'><img src='https://elsewhere.test/c'>",
    );
    scratch.file("a.bin", vec![7; 40_000]);
    scratch.file("b.bin", vec![7; 20_000]);
    scratch.file(
        "nginx.conf",
        "user root; pid nginx.pid; events {} http { access_log off; server { root .; \
         listen 80; listen 443 ssl http2; ssl_protocols TLSv1.3; ssl_certificate site.pem; \
         ssl_certificate_key site.key; } }",
    );
    let study = "repeats = 2\nlab = 'host'\nurl = 'https://10.9.0.2/a.bin'\nca = 'site.pem'\n\
        [[case]]\nname = 'http'\nsecurity = 'none'\n\
        [[case]]\nname = 'https'\nprotocol = ['http/1.1', 'http/2']\n\
        [[case]]\nname = 'page'\nworkload = 'page'\nconnections = 2\nurl = 'https://10.9.0.2/'";
    scratch.file("site.toml", study);
    let script = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes \
            -subj /CN=site -addext subjectAltName=IP:10.9.0.2 -keyout site.key -out site.pem
        far nginx -p $PWD -c nginx.conf -e error.log
        (while :; do curl -sk https://10.9.0.2/b.bin -o /dev/null; done) &
        wiretoll run site.toml -o out
        ! wiretoll run site.toml -o refused --set ca=/etc/ssl/certs/ca-certificates.crt";
    let Some(ran) = on_two_hosts(&scratch, script) else { return };
    assert!(ran.ok().err.contains("name its CA with `ca`"));
    for trial in scratch.trials() {
        let (count, bodies) = if trial["case"] == "page" { (2, 60_000) } else { (1, 40_000) };
        assert_eq!(connections(&trial).len(), count);
        assert!(
            (bodies..bodies + 8000).contains(&int(&trial["bytes_down"]))
                && trial["cpu_s"]["server"].is_null(),
            "{trial}"
        );
    }
}

#[test]
fn a_study_runs_through_sshd_and_survives_the_device_dropping_off() {
    if !has("/usr/sbin/sshd") || !can("lab = ssh://") {
        return;
    }
    let scratch = Scratch::new();
    scratch.file(
        "study.toml",
        "repeats = 2\nlab = 'ssh://root@10.9.0.2'\nsize = '20 kB'\n\
         [[case]]\n\
         [[case]]\nsecurity = ['tls', 'dtls']",
    );
    let script = "for key in host user; do ssh-keygen -qt ed25519 -N '' -f $key; done; \
            mkdir /run/sshd gauge; echo 250000 > gauge/power_now
        far /usr/sbin/sshd -f /dev/null -h $PWD/host -o StrictModes=no \
            -o AuthorizedKeysFile=$PWD/user.pub -o UsePAM=yes
        export WIRETOLL_SSH_OPTIONS=\"-F /dev/null -i $PWD/user -o StrictHostKeyChecking=no \
            -o UserKnownHostsFile=/dev/null\"
        wiretoll run study.toml -o out
        wiretoll run study.toml -o metered --set repeats=1 --set meter=power_supply:$PWD/gauge \
            --set rest=300ms
        wiretoll run study.toml -o dropped --set repeats=1000 & run=$!
        await '[ -s dropped/trials.jsonl ]'
        kill -KILL $(ip netns pids far)
        wait $run";
    let Some(ran) = on_two_hosts(&scratch, script) else { return };
    ran.fails(1, &["dropped off", "keeps its finished trials"]);
    for trial in scratch.trials() {
        assert_eq!(trial["status"], "ok");
        assert!(connections(&trial)[0]["client"].as_str().unwrap().starts_with("10.9.0.2:"));
    }
    assert!(json_lines(scratch.path("metered/trials.jsonl")).iter().all(|trial| {
        trial["energy"]["idle_w"].as_f64().is_some_and(|idle| (idle - 0.25).abs() < 1e-6)
    }));
    assert_eq!(json_lines(scratch.path("dropped/trials.jsonl"))[0]["status"], "ok");
}

#[test]
fn the_adb_route_starts_the_agent_through_adb_s_shell() {
    let scratch = Scratch::new();
    // A stand-in for adb, which holds its arguments to the real one's usage.
    scratch.file(
        "adb",
        "#!/bin/sh\n\
         [ \"$1 $2 $3 $4\" = '-s watch1 shell -T' ] && exec ip netns exec far sh -c \"$5\"",
    );
    let script = "chmod +x adb; PATH=$PWD:$PATH wiretoll run quickstart -o out --set repeats=1 \
        --set lab=adb://watch1 --set listen=10.9.0.1";
    let Some(ran) = on_two_hosts(&scratch, script) else { return };
    ran.ok();
    assert!(
        scratch
            .trials()
            .iter()
            .all(|trial| trial["status"] == "ok" && trial["params"]["rate"].is_null())
    );
}

#[test]
fn serve_stays_on_loopback_unless_told_and_records_each_call_with_its_keys() {
    if !has("curl") || !has("tshark") {
        return;
    }
    let scratch = Scratch::new();
    let script = "wiretoll serve -o shy > shy.txt & await '[ -s shy.txt ]'
        if far curl -sS http://10.9.0.1/10; then exit 9; fi
        wiretoll serve -o out --listen 10.9.0.1 --count 2 --json \
            --set 'meter=while :; do echo 0.1; sleep 0.01; done' > calls.jsonl & serve=$!
        await '[ -s calls.jsonl ]'
        far curl -sSf http://10.9.0.1/5000 -o plain
        far curl -sSf --cacert out/ca-2.pem https://10.9.0.1/5000 -o secure
        wait $serve";
    let Some(ran) = on_two_hosts(&scratch, script) else { return };
    ran.ok();
    assert_eq!(
        json_lines(scratch.path("calls.jsonl"))[0]["servers"][1]["url"],
        "https://10.9.0.1:443/1000"
    );
    for trial in scratch.trials() {
        assert_eq!(
            tshark(&scratch.capture(&trial), "http.response", &["http.content_length"]),
            [["5000"]]
        );
        assert_eq!(trial["energy"]["source"], "meter", "{trial}");
    }
}

#[test]
fn serve_ends_and_records_a_device_that_has_vanished() {
    let scratch = Scratch::new();
    // The device gets its answer, and then loses its address with the connection open.
    let script = r#"wiretoll serve -o out --listen 10.9.0.1 --count 1 --set timeout=2s > log &
        serve=$!
        await '[ -s log ]'
        far bash -c 'exec 3<>/dev/tcp/10.9.0.1/80; printf "GET /0 HTTP/1.1\r\n\r\n" >&3; read <&3
            sleep 0.5; ip address flush dev eth0; sleep 600' &
        await '[ -s out/trials.jsonl ]'
        wait $serve"#;
    let Some(ran) = on_two_hosts(&scratch, script) else { return };
    ran.ok();
    let trial = &scratch.trials()[0];
    assert_eq!(trial["status"], "ok", "{trial}");
    assert!(trial["warnings"].to_string().contains("vanished"), "{trial}");
}
