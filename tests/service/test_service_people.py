def test_search_completes_a_name_and_agrees_with_the_profile(serve):
    with serve() as client:
        best = client.post("/v1/ask", json={"title": "sourdough", "k": 1}).json()["answerers"][0]
        profile = client.get(f"/v1/people/{best['id']}").json()
        found = client.get("/v1/people", params={"q": best["name"].upper()[:-1], "limit": 50}).json()
        assert client.get("/v1/people?q=").json() == []
    expected = {key: profile[key] for key in ("id", "name", "answers", "questions")}
    assert expected | {"last_active": profile["last_active"][:10], "tags": profile["tags"][:3]} in found
