import pytest


def test_the_page_has_a_strict_policy(client):
    policy = client.get("/").headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy


def test_serves_the_example(client, houses):
    assert client.get("/static/houses.csv").content == houses.read_bytes()


@pytest.mark.parametrize("name", ["absent.js", "..%2Fpage.py", "%00", "index.html"])
def test_serves_no_other_file(client, name):
    assert client.get(f"/static/{name}").status_code == 404
