from datetime import UTC, datetime, timedelta


def test_a_remark_leaves_a_question_open_unless_it_is_accepted(serve, new_question):
    with serve() as client:
        client.post("/v1/posts", json=new_question(id="q"))
        reply = new_question(id="r", parent_id="q", author="fan", title=None, tags=None, body="+1, same here")
        for minutes, (accepted, status) in enumerate([(None, 200), (True, 409), (False, 200)]):
            updated_at = (datetime.now(UTC) + timedelta(minutes=minutes)).isoformat()
            client.post("/v1/posts", json=reply | {"accepted": accepted, "updated_at": updated_at})
            assert client.post("/v1/assignments", json={"question": "q"}).status_code == status
