//! Profiles that rest on others.

use wiretoll_device::Profile;

fn parse(text: &str) -> Profile {
    Profile::parse(text, "mine.toml").unwrap()
}

#[test]
fn a_profile_takes_what_it_leaves_out_from_its_base() {
    let mine = parse("base = 'NRF9160-nb-iot'\nbattery.capacity = '1000 mAh'");
    assert_eq!(mine.name, "mine");
    assert_eq!(mine.battery_j(), Some(3600.0 * 3.7));
    assert_eq!(mine.behaviour(), Profile::load("nrf9160-nb-iot").unwrap().behaviour());
    assert!(mine.assumptions.keys().all(|key| !key.starts_with("radios")));
}

#[test]
fn what_stands_under_radio_holds_for_each_of_the_radios() {
    let mine = parse("base = 'nrf9160'\nradio.idle = '1 mW'");
    let other = mine.on_radio("nb-iot").unwrap();
    assert_eq!([mine.idle_w(), other.idle_w()], [Some(0.001); 2]);
    // The specification's 45 and 35 mA.
    assert_eq!(mine.behaviour().active_w, 0.045 * 3.7);
    assert_eq!(other.behaviour().active_w, 0.035 * 3.7);
    assert!(mine.on_radio("wifi").is_none());
}

#[test]
fn a_base_may_be_a_file_beside_the_profile() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    write("board.toml", "base = 'esp32'\nbattery.usable = '50%'\nbattery.capacity = '10 J'");
    write("product.toml", "base = 'board.toml'\nbattery.capacity = '100 J'");
    write("circle.toml", "base = 'circle.toml'");
    assert_eq!(
        parse(&Profile::find("product.toml", folder.path()).unwrap()).battery_j(),
        Some(50.0)
    );
    let refusal = Profile::find("circle.toml", folder.path()).unwrap_err().to_string();
    assert!(refusal.contains("name each other"), "{refusal}");
}

#[test]
fn a_mistake_is_named_with_its_line_or_its_key() {
    let refusal = |text| Profile::parse(text, "mine.toml").unwrap_err().to_string();
    assert!(refusal("base = 'esp32'\n[radio]\nactiv = '1 W'").contains("line 3"));
    assert!(refusal("base = 'nrf9160'\nradios.nb-iot.active = '1'").contains("radio.active"));
    assert!(refusal("base = 'esp32'\nbattery.usable = '120%'").contains("battery.usable"));
    assert!(
        refusal("[radio]\nactive = '1 W'\ntail.time = '1 s'").contains("`power` in radio.tail")
    );
}
