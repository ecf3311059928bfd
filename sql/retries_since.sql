select to_json(r)::text from retries r
where r.source = any({source}) and r.position >= {position} and r.retry_id > {known}
order by r.retry_id
